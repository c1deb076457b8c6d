// SPDX-License-Identifier: GPL-2.0-only
#include "profile/stretches.h"

#include <string.h>

/* A full list moves to the end with twice the room, so at most half of all the room is wasted. */
static union granule_item *list_with_room(struct stretches *stretches, const struct image *image,
					  uint64_t granule)
{
	uint32_t at = pair_table_find(&stretches->granules, granule, image->index);
	union granule_item head =
		at == NO_INDEX ? (union granule_item){ 0 } : stretches->lists.items[at];

	if (head.count < head.capacity)
		return &stretches->lists.items[at];
	size_t end = stretches->lists.count;

	head.capacity = 2 * head.capacity + 1;
	stretches->lists.count += 1 + head.capacity;
	VECTOR_RESERVE(&stretches->lists, stretches->lists.count);
	union granule_item *list = &stretches->lists.items[end];

	list[0] = head;
	if (head.count)
		memcpy(list + 1, &stretches->lists.items[at + 1], head.count * sizeof(*list));
	pair_table_set(&stretches->granules, granule, image->index, end);
	return list;
}

static void drop_overlapping(struct stretches *stretches, union granule_item *list,
			     union granule_item new)
{
	for (uint32_t i = list->count; i; i--) {
		if (list[i].first > new.last || list[i].last < new.first)
			continue;
		VECTOR_PUSH(&stretches->unused, list[i].stretch);
		list[i] = list[list->count--];
	}
}

const struct stretch *stretches_add(struct stretches *stretches, const struct image *image,
				    uint64_t address, struct reach reach, struct stretch stretch)
{
	union granule_item *list = list_with_room(stretches, image, address / GRANULE_SIZE);
	union granule_item member = { .first = address % GRANULE_SIZE - reach.before,
				      .last = address % GRANULE_SIZE + reach.after };

	drop_overlapping(stretches, list, member);
	VECTOR_RESERVE(&stretches->all, stretches->all.count + 1);
	member.stretch = stretches->unused.count ?
				 stretches->unused.items[--stretches->unused.count] :
				 stretches->all.count++;
	stretches->all.items[member.stretch] = stretch;
	list[++list->count] = member;
	return &stretches->all.items[member.stretch];
}

void stretches_deinit(struct stretches *stretches)
{
	pair_table_deinit(&stretches->granules);
	VECTOR_DEINIT(&stretches->lists);
	VECTOR_DEINIT(&stretches->all);
	VECTOR_DEINIT(&stretches->unused);
}
