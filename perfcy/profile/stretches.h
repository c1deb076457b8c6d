// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is known of a recording's addresses, by stretches that share a function. There are far fewer
 * of those than of addresses, and naming one takes many searches.
 */
#pragma once

#include "code/processes.h"
#include "code/reach.h"

/* No stretch crosses a multiple of this, so an address leads straight to a short list of them. */
#define GRANULE_SIZE 1024

struct stretch {
	struct period valid; /* when its addresses mean this */
	struct function *function;
	/* From one of its addresses to the same place as the function counts them. */
	uint64_t shift;
	uint32_t function_index;
	uint32_t entry; /* the location of the function's start */
	bool is_mapped;
	bool is_jit;
};

/* A granule's list is a head and then its members, in no order. */
union granule_item {
	struct {
		uint32_t count, capacity;
	};
	struct {
		uint16_t first, last; /* its bytes of the granule */
		uint32_t stretch;
	};
};

/* Zeroed, it is empty. What it returns lasts until the next addition. */
struct stretches {
	struct pair_table granules; /* gives the head of a list */
	VECTOR(union granule_item) lists;
	VECTOR(struct stretch) all;
	VECTOR(uint32_t) unused;
};

static inline struct reach granule_reach(uint64_t address)
{
	return (struct reach){ address % GRANULE_SIZE, GRANULE_SIZE - 1 - address % GRANULE_SIZE };
}

static inline const union granule_item *stretches_list(const struct stretches *stretches,
						       const struct image *image, uint64_t address)
{
	uint32_t at = pair_table_find(&stretches->granules, address / GRANULE_SIZE, image->index);

	return at == NO_INDEX ? NULL : &stretches->lists.items[at];
}

/* The one that was last added there, for whatever time; or NULL. It is not read. */
static inline const struct stretch *stretches_at(const struct stretches *stretches,
						 const struct image *image, uint64_t address)
{
	const union granule_item *head = stretches_list(stretches, image, address);
	unsigned offset = address % GRANULE_SIZE;

	for (uint32_t i = head ? head->count : 0; i; i--)
		if (offset - head[i].first <= (unsigned)(head[i].last - head[i].first))
			return &stretches->all.items[head[i].stretch];
	return NULL;
}

/* Starts to load what stretches_list() will need. */
static inline void stretches_prefetch(const struct stretches *stretches, const struct image *image,
				      uint64_t address)
{
	pair_table_prefetch(&stretches->granules, address / GRANULE_SIZE, image->index);
}

/* It replaces those that it overlaps. The reach must lie within granule_reach(). */
NEVER_NULL const struct stretch *stretches_add(struct stretches *stretches,
					       const struct image *image, uint64_t address,
					       struct reach reach, struct stretch stretch);
void stretches_deinit(struct stretches *stretches);
