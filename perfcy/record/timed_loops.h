// SPDX-License-Identifier: GPL-2.0-only
/*
 * Short loops whose times say how fast the calling thread's core is just now. Each gives 0 if it
 * cannot tell, as on an architecture that it has no loop for.
 */
#pragma once

#include <linux/perf_event.h>

/* Operations a microsecond, of a loop that is as sensitive to a busy sibling as code can be. */
double measure_speed(void);
/* Cycles a second, from a chain of instructions of known latency. */
double measure_clock_rate(void);
/*
 * The nanoseconds that one sample of this clock event takes from the code that it interrupts. It
 * runs for a third of a millisecond, some twenty times as long as the other two.
 */
double measure_sample_cost(const struct perf_event_attr *attr);
