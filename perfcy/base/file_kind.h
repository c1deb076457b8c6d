// SPDX-License-Identifier: GPL-2.0-only
/* What a file is, for the message that says it is not what was wanted. */
#pragma once

#include "base/error.h"

/* "NAME is a jitdump, not WANTED", and what to do with such a file. NULL if the kind is unknown. */
struct error *refuse_known_kind(const char *name, const void *data, size_t size,
				const char *wanted);
/* The same, but whatever is unknown is "text" or "binary data". */
NEVER_NULL struct error *refuse_kind(const char *name, const void *data, size_t size,
				     const char *wanted);
