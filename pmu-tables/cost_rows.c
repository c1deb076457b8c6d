// SPDX-License-Identifier: GPL-2.0-only
#include "pmu-tables/cost_rows.h"

#include "pmu-tables/store.h"

#include <string.h>

size_t cost_rows_table_count(void)
{
	return catalogue_count(CATALOGUE_COST_TABLES);
}

const char *cost_rows_table_name(size_t table)
{
	return catalogue_at(CATALOGUE_COST_TABLES, table).second;
}

const char *cost_rows_table_architecture(size_t table)
{
	return catalogue_at(CATALOGUE_COST_TABLES, table).first;
}

bool cost_rows_table_is_built_in(size_t table)
{
	return store_for("cost", cost_rows_table_architecture(table));
}

/* The catalogue keeps an architecture's tables together, in the order of their sections. */
static unsigned section_of(size_t table)
{
	const char *architecture = cost_rows_table_architecture(table);
	size_t first = 0;

	while (strcmp(cost_rows_table_architecture(first), architecture) != 0)
		first++;
	return COST_FIRST_TABLE + table - first;
}

bool cost_rows_find(size_t table, const char *key, char *value, size_t size)
{
	const struct store *store = store_for("cost", cost_rows_table_architecture(table));
	char found[STORE_ROW_SIZE];

	if (!store)
		return false;
	uint32_t row = store_seek(store, COST_KEYS, key);

	return store_read(store, COST_KEYS, row, found, sizeof(found)) && strcmp(found, key) == 0 &&
	       store_read(store, section_of(table), row, value, size) &&
	       strcmp(value, COST_NO_VALUE) != 0;
}

void cost_rows_each(size_t table, void (*visit)(void *context, const char *key, const char *value),
		    void *context)
{
	const struct store *store = store_for("cost", cost_rows_table_architecture(table));
	unsigned section = section_of(table);
	char key[STORE_ROW_SIZE], value[STORE_ROW_SIZE];

	for (uint32_t row = 0; store && store_read(store, section, row, value, sizeof(value));
	     row++) {
		if (strcmp(value, COST_NO_VALUE) != 0 &&
		    store_read(store, COST_KEYS, row, key, sizeof(key)))
			visit(context, key, value);
	}
}
