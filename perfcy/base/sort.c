// SPDX-License-Identifier: GPL-2.0-only
#include "base/sort.h"

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

#define DIGIT_BITS 11
#define DIGIT_COUNT (1u << DIGIT_BITS)
/* Below this, clearing the counts of digits costs more than sorting by insertion. */
#define FEWEST_FOR_RADIX 100

static void sort_by_insertion(struct sort_item *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct sort_item item = items[i];
		size_t at = i;

		for (; at && items[at - 1].key > item.key; at--)
			items[at] = items[at - 1];
		items[at] = item;
	}
}

static void sort_by_digit(const struct sort_item *from, struct sort_item *to, size_t count,
			  unsigned shift)
{
	size_t next[DIGIT_COUNT + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		next[(from[i].key >> shift) % DIGIT_COUNT + 1]++;
	for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].key >> shift) % DIGIT_COUNT]++] = from[i];
}

void sort_by_key(struct sort_item *items, size_t count)
{
	uint64_t differing = 0;
	bool is_sorted = true;

	if (count < FEWEST_FOR_RADIX)
		return sort_by_insertion(items, count);
	for (size_t i = 1; i < count; i++) {
		differing |= items[i].key ^ items[0].key;
		is_sorted &= items[i].key >= items[i - 1].key;
	}
	if (is_sorted)
		return;
	AUTO_FREE struct sort_item *spare = xreallocarray(NULL, count, sizeof(*spare));
	struct sort_item *from = items;

	while (differing) {
		struct sort_item *to = from == items ? spare : items;
		unsigned shift = __builtin_ctzll(differing);

		sort_by_digit(from, to, count, shift);
		differing &= ~((uint64_t)(DIGIT_COUNT - 1) << shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
}
