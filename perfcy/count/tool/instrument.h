// SPDX-License-Identifier: GPL-2.0-only
/* Adds counting to each block as Valgrind translates it. */
#pragma once

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/*
 * Whether new translations look at the region's gate. That costs time, so it is left out until
 * something can switch counting off.
 */
extern Bool instrument_with_gate;

/* Before the thread runs translated code. */
void instrument_prepare_thread(ThreadId thread);
IRSB *instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
		 IRType host_word);
