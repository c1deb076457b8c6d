// SPDX-License-Identifier: MIT
/* A hash table from pointers to pointers, which only grows. Zeroed, it is empty. */
#pragma once

#include <stddef.h>

struct key_table {
	struct key_slot *slots;
	size_t capacity;
	size_t count;
};

/* Where the key's value is kept, until the next call: NULL at first. NULL if there is no memory. */
void **key_table_value(struct key_table *table, const void *key);
