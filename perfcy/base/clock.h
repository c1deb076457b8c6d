// SPDX-License-Identifier: GPL-2.0-only
/* The system's clocks as numbers. */
#pragma once

#include "base/file.h"

#include <time.h>

static inline int64_t clock_nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds_of(now);
}

/* On the clock of samples and jitdumps. */
static inline int64_t monotonic_now(void)
{
	return clock_nanoseconds(CLOCK_MONOTONIC);
}
