// SPDX-License-Identifier: GPL-2.0-only
#include "record/clock_meter.h"

#include "perfdata/header.h"

#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <stdlib.h>

#define FIRST_TURN_NANOSECONDS 90000000
/* About 4 ms, which is several samples at the default rate. */
#define TURN_CYCLES 12000000
/* A core that has been idle needs a moment to reach its speed. */
#define WARM_UP_CYCLES 1500000

#if defined(__x86_64__)
#define LINK "imul %0, %0\n"
#define LINK_CYCLES 3
#elif defined(__aarch64__)
/* Multiplication takes from 2 to 5 cycles on Arm cores, but addition takes 1 on all. */
#define LINK "add %0, %0, %0\n"
#define LINK_CYCLES 1
#else
#define LINK ""
#define LINK_CYCLES 0
#endif
#define LINKS 100

static void run_chain(uint64_t cycles)
{
	uint64_t value = 3;

	for (uint64_t done = 0; LINK_CYCLES && done < cycles; done += LINKS * LINK_CYCLES)
		__asm__ volatile(".rept %c1\n" LINK ".endr" : "+r"(value) : "i"(LINKS));
}

bool clock_meter_is_needed(const struct perf_event_attr *attr)
{
	return LINK_CYCLES && attr_counts_time(attr);
}

void clock_meter_start(struct clock_meter *meter, const struct perf_event_attr *attr,
		       bool is_sampled, uint64_t now)
{
	*meter = (struct clock_meter){ *attr, .start = now };
	meter->attr.disabled = meter->attr.enable_on_exec = meter->attr.inherit = 0;
	meter->attr.mmap = meter->attr.mmap2 = meter->attr.build_id = 0;
	meter->attr.comm = meter->attr.comm_exec = meter->attr.task = 0;
	if (is_sampled)
		meter->attr.freq = meter->attr.sample_period = 0;
}

static bool open_sampler(struct clock_meter *meter)
{
	struct perf_thread_map *self = perf_thread_map__new_array(1, &(pid_t){ 0 });

	meter->sampler = perf_evsel__new(&meter->attr);
	if (!self || !meter->sampler)
		memory_exhausted();
	bool is_open = perf_evsel__open(meter->sampler, NULL, self) == 0;

	perf_thread_map__put(self);
	return is_open;
}

/* How long this thread has run, on the clock that samples are taken by. */
static uint64_t running_time(const struct clock_meter *meter)
{
	struct perf_counts_values counts = { 0 };

	perf_evsel__read(meter->sampler, 0, 0, &counts);
	return counts.val;
}

bool clock_meter_poll(struct clock_meter *meter, uint64_t now)
{
	/* Turns come at 1, 4, 9, 16 and so on times the first one's delay. */
	uint64_t due =
		meter->start + FIRST_TURN_NANOSECONDS * (meter->turns + 1) * (meter->turns + 1);

	if (!meter->start || meter->turns == CLOCK_METER_TURNS || now < due)
		return false;
	if (!meter->sampler && !open_sampler(meter)) {
		clock_meter_deinit(meter);
		return false;
	}
	run_chain(WARM_UP_CYCLES);
	uint64_t before = running_time(meter);

	run_chain(TURN_CYCLES);
	uint64_t taken = running_time(meter) - before;

	meter->rates[meter->turns++] = taken ? TURN_CYCLES * 1e9 / taken : 0;
	return true;
}

static int compare_rates(const void *first, const void *second)
{
	return COMPARE(*(const double *)first, *(const double *)second);
}

uint64_t clock_meter_hertz(struct clock_meter *meter)
{
	qsort(meter->rates, meter->turns, sizeof(*meter->rates), compare_rates);
	/* Of two middle ones the faster, since a disturbance only ever slows a turn. */
	return meter->rates[meter->turns / 2];
}

void clock_meter_deinit(struct clock_meter *meter)
{
	if (meter->sampler) {
		perf_evsel__close(meter->sampler);
		perf_evsel__delete(meter->sampler);
	}
	*meter = (struct clock_meter){ 0 };
}
