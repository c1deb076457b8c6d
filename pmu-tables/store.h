// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stores that are built into the program: sections of numbered text rows, kept in blocks that
 * are compressed one by one.
 *
 * A block is decompressed when a row of it is first wanted, into a cache of STORE_CACHE_BLOCKS
 * blocks. Rows are copied out, so nothing here needs freeing and any thread may call anything.
 * The program aborts if there is no memory for a block.
 */
#pragma once

#include "pmu-tables/store_format.h"

#include <stdbool.h>
#include <stddef.h>

enum { STORE_CACHE_BLOCKS = 128 };

/* The one after previous, or the first for NULL. NULL after the last. */
const struct store *store_next(const struct store *previous);
/* The store "KIND-ARCHITECTURE", or NULL if it is not built in. */
const struct store *store_for(const char *kind, const char *architecture);

struct store_facts {
	const char *name;
	bool is_compressed;
	size_t size; /* in the program, with index and dictionary */
	size_t dictionary_size;
	size_t plain_size;
	size_t block_count;
};
struct store_facts store_describe(const struct store *store);

uint32_t store_row_count(const struct store *store, unsigned section);
/* Copies the row and its NUL. False if there is no such row, or it does not fit. */
bool store_read(const struct store *store, unsigned section, uint32_t row, char *text, size_t size);
/* In a sorted section, the first row that is not below the key; the row count if all are. */
uint32_t store_seek(const struct store *store, unsigned section, const char *key);

/* The catalogue's rows come in pairs, and last as long as the program. */
struct catalogue_pair {
	const char *first;
	const char *second;
};
size_t catalogue_count(enum catalogue_section section);
struct catalogue_pair catalogue_at(enum catalogue_section section, size_t index);
/* A table's or model's number among those of its architecture, which is how its store knows it. */
size_t catalogue_rank(enum catalogue_section section, size_t index);

/* How often a block of this store, or of any for NULL, has been brought into the cache. */
size_t store_load_count(const struct store *store);
/* Frees the cache and zeroes those counts. */
void store_forget(void);
