// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measures the core's clock rate during a recording, so that sampled time can be read as cycles.
 *
 * It times a chain of instructions of known latency under a sampler like the recording's own, so
 * the cost of taking samples, which is in the program's time too, cancels. The first of a few short
 * turns comes only once the program has run for a while, and they grow ever rarer.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLOCK_METER_TURNS 9

/* Zeroed, it is off. */
struct clock_meter {
	struct perf_event_attr attr;
	struct perf_evsel *sampler;
	uint64_t start; /* nanoseconds; 0 when it is off */
	double rates[CLOCK_METER_TURNS];
	size_t turns;
};

/* Whether a recording of this event needs one. */
bool clock_meter_is_needed(const struct perf_event_attr *attr);
/* is_sampled says that the recording's own sampler interrupts us already. */
void clock_meter_start(struct clock_meter *meter, const struct perf_event_attr *attr,
		       bool is_sampled, uint64_t now);
/* Takes a turn if one is due, and says whether it did. */
bool clock_meter_poll(struct clock_meter *meter, uint64_t now);
/* The median of the turns; 0 if there was none. */
uint64_t clock_meter_hertz(struct clock_meter *meter);
void clock_meter_deinit(struct clock_meter *meter);
