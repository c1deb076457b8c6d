// SPDX-License-Identifier: GPL-2.0-only
/*
 * How fast the machine was while a program was recorded. A thread wakes now and then on a CPU that
 * the program is using, and runs the loops of record/timed_loops.h there, for two figures.
 *
 * The speed. A core that shares its pipeline with a busy sibling, as most of a cloud's do, runs the
 * same code at anything down to half speed, and samples cannot tell that from more work.
 *
 * The clock rate, so that sampled time can be read as cycles. The time that timer interrupts
 * take is in the program's time too, so the rate is lowered by their share.
 */
#pragma once

#include "record/sampler.h"

struct speed_probe;

/* Holds the results' places, because the notes cannot grow once records follow them. */
void speed_probe_reserve_notes(struct header *header);
/*
 * Probes from delay nanoseconds on. Unless it follows the program, it stays off the program's CPUs
 * and finds only the clock rate. NULL if the events need neither figure. Stop it before the sampler
 * is closed.
 */
struct speed_probe *speed_probe_start(const struct sampler *sampler, const struct header *header,
				      uint64_t delay, bool follows_program);
/*
 * Notes the clock rate so far, for a recording that may be cut short, and says whether the note
 * changed. Takes NULL too.
 */
bool speed_probe_update_notes(struct speed_probe *probe, struct notes *notes);
/* Notes each figure that there were probes enough for, and frees the probe. Takes NULL too. */
void speed_probe_stop(struct speed_probe *probe, struct notes *notes);
