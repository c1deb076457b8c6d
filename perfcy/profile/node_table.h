// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a node's child by its location.
 *
 * A node is filed under a hash of its whole path, not under its parent's index. So the places of
 * all a stack's nodes are known before the first is found, and can be loaded from memory together.
 */
#pragma once

#include "base/hash.h"

struct profile;

/* Zeroed, it is empty. */
struct node_table {
	VECTOR(uint32_t) hashes; /* by node */
	struct node_slot {
		uint32_t hash;
		uint32_t node; /* 0, which is a root, for none */
	} * slots;
	size_t mask;
	size_t used;
};

static inline uint32_t path_hash(uint32_t parent_hash, uint32_t location)
{
	return hash_pair(parent_hash, location);
}

static inline void node_table_prefetch(const struct node_table *table, uint32_t hash)
{
	if (table->slots)
		prefetch(&table->slots[hash & table->mask]);
}

/* The node that has this hash most likely, or 0. It is only good for prefetching. */
static inline uint32_t node_table_guess(const struct node_table *table, uint32_t hash)
{
	if (!table->slots)
		return 0;
	struct node_slot first = table->slots[hash & table->mask];
	struct node_slot second = table->slots[(hash + 1) & table->mask];

	/* With no branch, which would often be mispredicted. */
	return (first.node & -(first.hash == hash)) | (second.node & -(second.hash == hash));
}

uint32_t profile_add_root(struct profile *profile, uint32_t context);
/* profile_child(), for a caller that has the child's hash. */
uint32_t profile_hashed_child(struct profile *profile, uint32_t parent, uint32_t location,
			      uint32_t hash);
void node_table_deinit(struct node_table *table);
