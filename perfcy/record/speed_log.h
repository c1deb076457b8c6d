// SPDX-License-Identifier: GPL-2.0-only
/* The machine's speed over a recording's time, as record/speed_probe.h finds it, and its note. */
#pragma once

#include "perfdata/notes.h"

#define SPEED_SLOTS 256

/* Zeroed, it says that the speed was not measured. */
struct speed_log {
	uint64_t start; /* nanoseconds on the samples' clock */
	uint64_t slot_length;
	double error; /* the standard error of the mean of it all, as a share of that mean */
	double speeds[SPEED_SLOTS]; /* the probe's operations a microsecond; 0 where it made none */
};

/* The note always has the same length, so an empty log can hold the place of a full one. */
void speed_log_write(const struct speed_log *log, struct notes *notes);
/* Slots without a probe get a neighbour's speed. A missing or damaged note gives an empty log. */
void speed_log_read(struct speed_log *log, const struct notes *notes);

static inline double speed_log_at(const struct speed_log *log, uint64_t time)
{
	if (!log->slot_length)
		return 0;
	uint64_t slot = (time - MIN(time, log->start)) / log->slot_length;

	return log->speeds[MIN(slot, SPEED_SLOTS - 1)];
}
