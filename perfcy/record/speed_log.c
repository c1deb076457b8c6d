// SPDX-License-Identifier: GPL-2.0-only
#include "record/speed_log.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST_NOTED 0xfffff
#define ERROR_SCALE 10000
#define FEWEST_PROBES 5

void speed_log_write(const struct speed_log *log, struct notes *notes)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_printf(&text, "%016" PRIx64 " %016" PRIx64 " %05x", log->start, log->slot_length,
		      (unsigned)fmin(log->error * ERROR_SCALE, LARGEST_NOTED));
	for (size_t i = 0; i < SPEED_SLOTS; i++)
		buffer_printf(&text, " %05x", (unsigned)fmin(log->speeds[i], LARGEST_NOTED));
	notes_set(notes, NOTE_SPEED, text.data);
}

void speed_log_read(struct speed_log *log, const struct notes *notes)
{
	struct span rest = span_of(notes_get(notes, NOTE_SPEED) ?: "");
	uint64_t numbers[3 + SPEED_SLOTS], *speeds = numbers + 3, known = 0;

	*log = (struct speed_log){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!span_to_u64(span_next_word(&rest), 16, &numbers[i]))
			return;
	for (size_t i = 0; i < SPEED_SLOTS && !known; i++)
		known = speeds[i];
	if (!known)
		return;
	*log = (struct speed_log){ numbers[0], numbers[1], (double)numbers[2] / ERROR_SCALE };
	for (size_t i = 0; i < SPEED_SLOTS; i++) {
		known = speeds[i] ?: known;
		log->speeds[i] = known;
	}
}

void speed_tally_add(struct speed_tally *tally, uint64_t time, double speed, double weight)
{
	struct speed_log *log = &tally->log;
	uint64_t elapsed = time - log->start;

	if (!speed)
		return;
	for (; elapsed / log->slot_length >= SPEED_SLOTS; log->slot_length *= 2) {
		for (size_t i = 1; i < SPEED_SLOTS; i++) {
			log->speeds[i / 2] += log->speeds[i];
			tally->slot_weights[i / 2] += tally->slot_weights[i];
			log->speeds[i] = tally->slot_weights[i] = 0;
		}
	}
	log->speeds[elapsed / log->slot_length] += weight * speed;
	tally->slot_weights[elapsed / log->slot_length] += weight;
	tally->probes++;
	tally->weights += weight;
	tally->squared_weights += weight * weight;
	tally->speeds += weight * speed;
	tally->squared_speeds += weight * speed * speed;
}

void speed_tally_write(const struct speed_tally *tally, struct notes *notes)
{
	if (tally->probes < FEWEST_PROBES)
		return;
	struct speed_log log = tally->log;
	double mean = tally->speeds / tally->weights;
	double variance = fmax(tally->squared_speeds / tally->weights - mean * mean, 0);

	log.error = sqrt(variance * tally->squared_weights) / tally->speeds;
	for (size_t i = 0; i < SPEED_SLOTS; i++)
		log.speeds[i] /= tally->slot_weights[i] ?: 1;
	speed_log_write(&log, notes);
}
