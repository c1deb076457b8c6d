// SPDX-License-Identifier: GPL-2.0-only
/* The end of record and of inject. */
#pragma once

#include "finish/finish.h"

/* Finishes the recording, and prints its warnings and summary. */
MUST_CHECK struct error *finish_and_summarise(struct finish_options *options, bool is_quiet);
