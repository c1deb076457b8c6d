// SPDX-License-Identifier: GPL-2.0-only
#include "record/speed_log.h"
#include "test.h"

static struct speed_log through_notes(const struct speed_tally *tally)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	struct speed_log log;

	speed_tally_write(tally, &notes);
	speed_log_read(&log, &notes);
	return log;
}

TEST(speeds_keep_their_times_when_the_slots_run_out)
{
	struct speed_tally tally = { .log = { .start = 1000, .slot_length = 10 } };

	for (uint64_t time = 1000; time < 101000; time += 100)
		speed_tally_add(&tally, time, time < 51000 ? 8000 : 4000, 1);
	struct speed_log log = through_notes(&tally);

	ck_assert_double_eq(speed_log_at(&log, 50000), 8000);
	ck_assert_double_eq(speed_log_at(&log, 52000), 4000);
	/* 2,000 either side of 6,000, in a thousand probes. */
	ck_assert_double_eq_tol(log.error, 0.0105, 0.0002);
}

TEST(a_few_probes_give_no_speed)
{
	struct speed_tally tally = { .log = { .slot_length = 10 } };

	speed_tally_add(&tally, 5, 8000, 1);
	ck_assert_uint_eq(through_notes(&tally).slot_length, 0);
}
