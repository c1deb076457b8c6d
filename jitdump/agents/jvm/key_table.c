// SPDX-License-Identifier: MIT
#include "key_table.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct key_slot {
	const void *key;
	void *value;
};

static struct key_slot *slot_for(const struct key_table *table, const void *key)
{
	for (size_t at = (uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32;; at++) {
		struct key_slot *slot = &table->slots[at & (table->capacity - 1)];

		if (!slot->key || slot->key == key)
			return slot;
	}
}

static bool grow(struct key_table *table)
{
	struct key_table larger = { NULL, table->capacity ? 2 * table->capacity : 1024,
				    table->count };

	larger.slots = calloc(larger.capacity, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < table->capacity; i++) {
		if (table->slots[i].key)
			*slot_for(&larger, table->slots[i].key) = table->slots[i];
	}
	free(table->slots);
	*table = larger;
	return true;
}

void **key_table_value(struct key_table *table, const void *key)
{
	if (!key || (2 * table->count >= table->capacity && !grow(table)))
		return NULL;
	struct key_slot *slot = slot_for(table, key);

	table->count += !slot->key;
	slot->key = key;
	return &slot->value;
}
