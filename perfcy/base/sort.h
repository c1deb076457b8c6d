// SPDX-License-Identifier: GPL-2.0-only
/* Sorting by a number, for lists long enough that qsort() would show in a profile. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct sort_item {
	uint64_t key;
	const void *value;
};

/* Smallest key first, and stable. It takes linear time, and one look at what is in order. */
void sort_by_key(struct sort_item *items, size_t count);
