// SPDX-License-Identifier: GPL-2.0-only
/*
 * How fast the machine was while a program was recorded.
 *
 * A core that shares its pipeline with a busy sibling, as most of a cloud's do, runs the same code
 * at anything down to half speed, and samples cannot tell that from more work. So a thread steps
 * onto a CPU that the program is using, now and then, and times 20 microseconds of a fixed loop
 * that is as sensitive to a sibling as code can be.
 */
#pragma once

#include "record/sampler.h"
#include "record/speed_log.h"

struct speed_probe;

/* Holds the result's place, because the notes cannot grow once records follow them. */
void speed_probe_reserve_note(struct notes *notes);
/*
 * Probes from delay nanoseconds on, where the first event counts. NULL if that event does not
 * depend on the machine's speed, or it cannot be probed. Stop it before the sampler is closed.
 */
struct speed_probe *speed_probe_start(const struct sampler *sampler, uint64_t delay);
/* Fills in the note, if there were probes enough, and frees the probe. Takes NULL too. */
void speed_probe_stop(struct speed_probe *probe, struct notes *notes);
