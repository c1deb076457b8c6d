// SPDX-License-Identifier: GPL-2.0-only
#include "profile/node_table.h"

#include "profile/profile.h"

#define FIRST_SLOT_COUNT 1024

static uint32_t add_node(struct profile *profile, struct node node, uint32_t hash)
{
	VECTOR_PUSH(&profile->nodes, node);
	VECTOR_PUSH(&profile->node_table.hashes, hash);
	return profile->nodes.count - 1;
}

uint32_t profile_add_root(struct profile *profile, uint32_t context)
{
	return add_node(profile, (struct node){ NO_INDEX, NO_INDEX, context },
			path_hash(context, NO_INDEX));
}

static uint32_t add_child(struct profile *profile, uint32_t parent, uint32_t location,
			  uint32_t hash)
{
	return add_node(profile,
			(struct node){ parent, location, profile->nodes.items[parent].context },
			hash);
}

static void grow(struct node_table *table)
{
	struct node_table old = *table;

	table->mask = MAX(FIRST_SLOT_COUNT, (old.mask + 1) * 2) - 1;
	table->slots = xcalloc_dense(table->mask + 1, sizeof(*table->slots));
	for (size_t i = 0; old.slots && i <= old.mask; i++) {
		size_t at = old.slots[i].hash;

		if (!old.slots[i].node)
			continue;
		while (table->slots[at & table->mask].node)
			at++;
		table->slots[at & table->mask] = old.slots[i];
	}
	free(old.slots);
}

static inline bool is_child(const struct node *node, uint32_t parent, uint32_t location)
{
	return node->parent == parent && node->location == location;
}

uint32_t profile_hashed_child(struct profile *profile, uint32_t parent, uint32_t location,
			      uint32_t hash)
{
	struct node_table *table = &profile->node_table;

	/* A new stack adds a run of nodes, each right after its parent, and those need no slot. */
	if (parent + 1 == profile->nodes.count)
		return add_child(profile, parent, location, hash);
	if (is_child(&profile->nodes.items[parent + 1], parent, location))
		return parent + 1;
	if (table->used >= table->mask - table->mask / 4)
		grow(table);
	for (size_t at = hash;; at++) {
		struct node_slot *slot = &table->slots[at & table->mask];

		if (!slot->node) {
			*slot = (struct node_slot){ hash,
						    add_child(profile, parent, location, hash) };
			table->used++;
			return slot->node;
		}
		if (slot->hash == hash &&
		    is_child(&profile->nodes.items[slot->node], parent, location))
			return slot->node;
	}
}

uint32_t profile_child(struct profile *profile, uint32_t parent, uint32_t location)
{
	return profile_hashed_child(profile, parent, location,
				    path_hash(profile->node_table.hashes.items[parent], location));
}

void node_table_deinit(struct node_table *table)
{
	VECTOR_DEINIT(&table->hashes);
	free(table->slots);
}
