// SPDX-License-Identifier: GPL-2.0-only
#include "profile/stretches.h"
#include "tests/unit/test.h"

#define SPACE (3 * GRANULE_SIZE)

/* The stretches of one image, as the number of the one that holds each byte, or 0. */
static void add_plainly(uint32_t *owners, uint64_t first, uint64_t last, uint32_t number)
{
	uint32_t ends[] = { owners[first], owners[last] };

	for (size_t at = 0; at < SPACE; at++) {
		if (at >= first && at <= last)
			owners[at] = number;
		else if (owners[at] == ends[0] || owners[at] == ends[1])
			owners[at] = 0;
	}
}

TEST(a_stretch_replaces_the_whole_of_those_that_it_overlaps_in_its_image)
{
	CLEANUP(stretches_deinit) struct stretches stretches = { 0 };
	struct image images[] = { { .index = 0 }, { .index = 1 } };
	uint32_t owners[ARRAY_SIZE(images)][SPACE] = { 0 };
	unsigned seed = 1;
	size_t wrong = 0;

	for (uint32_t number = 1; number < 1000; number++) {
		const struct image *image = &images[rand_r(&seed) % ARRAY_SIZE(images)];
		uint64_t address = rand_r(&seed) % SPACE;
		struct reach reach = granule_reach(address);

		reach_stop_at(&reach, address, address - rand_r(&seed) % (MIN(address, 20) + 1));
		reach_stop_at(&reach, address, address + 1 + rand_r(&seed) % 20);
		stretches_add(&stretches, image, address, reach,
			      (struct stretch){ .entry = number });
		add_plainly(owners[image->index], address - reach.before, address + reach.after,
			    number);
		for (uint64_t at = 0; at < SPACE; at++) {
			const struct stretch *found = stretches_at(&stretches, image, at);

			wrong += (found ? found->entry : 0) != owners[image->index][at];
		}
	}
	ck_assert_uint_eq(wrong, 0);
	ck_assert_uint_lt(stretches.all.count, 500);
}
END_TEST
