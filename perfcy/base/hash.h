// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hash tables that give each distinct key a dense index, from 0 in order of first sight, so that
 * what belongs to a key lives in a vector beside the table. Zeroed, each is empty. Not thread-safe.
 */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
	unsigned __int128 product =
		(unsigned __int128)(first ^ 0x9e3779b97f4a7c15) * (second ^ 0xd6e8feb86659fd93);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *data, size_t size);

/* Keys of 64 and 32 bits together. Use 0 for the second where one number is the key. */
struct pair_table {
	struct pair_slot {
		uint64_t first;
		uint32_t second;
		uint32_t index_plus_one;
	} * slots;
	size_t mask;
	uint32_t count;
};

/* Where the key is, or would go. The table must have slots. */
static inline struct pair_slot *pair_table_slot(const struct pair_table *table, uint64_t first,
						uint32_t second)
{
	for (size_t at = hash_pair(first, second);; at++) {
		struct pair_slot *slot = &table->slots[at & table->mask];

		if (!slot->index_plus_one || (slot->first == first && slot->second == second))
			return slot;
	}
}

/* The key's index, or NO_INDEX. */
static inline uint32_t pair_table_find(const struct pair_table *table, uint64_t first,
				       uint32_t second)
{
	return table->slots ? pair_table_slot(table, first, second)->index_plus_one - 1 : NO_INDEX;
}

static inline void pair_table_prefetch(const struct pair_table *table, uint64_t first,
				       uint32_t second)
{
	if (table->slots)
		prefetch(&table->slots[hash_pair(first, second) & table->mask]);
}

/* The key's index. A new key gets the table's count before the call. */
uint32_t pair_table_intern(struct pair_table *table, uint64_t first, uint32_t second);
/* For a table whose user chooses the indices, and so does not intern. */
void pair_table_set(struct pair_table *table, uint64_t first, uint32_t second, uint32_t index);
void pair_table_deinit(struct pair_table *table);

/* Keys of any bytes. The table keeps a copy of each, aligned and with a NUL after it. */
struct string_table {
	VECTOR(struct string_key {
		const char *text;
		uint32_t length;
		uint32_t hash;
	})
	keys;
	uint32_t *slots;
	size_t mask;
	struct arena arena;
};

uint32_t string_table_find(const struct string_table *table, const void *key, size_t length);
uint32_t string_table_intern(struct string_table *table, const void *key, size_t length);
/* The table's own copy of the text: equal texts give equal pointers. */
NEVER_NULL const char *string_table_unique(struct string_table *table, const char *text);
void string_table_deinit(struct string_table *table);
