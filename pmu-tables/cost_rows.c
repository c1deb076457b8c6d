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

static const struct store *store_of(size_t table)
{
	return store_for("cost", cost_rows_table_architecture(table));
}

bool cost_rows_table_is_built_in(size_t table)
{
	return store_of(table);
}

static unsigned section_of(size_t table)
{
	return COST_FIRST_TABLE + catalogue_rank(CATALOGUE_COST_TABLES, table);
}

bool cost_rows_find(size_t table, const char *key, char *value, size_t size)
{
	const struct store *store = store_of(table);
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
	const struct store *store = store_of(table);
	unsigned section = section_of(table);
	char key[STORE_ROW_SIZE], value[STORE_ROW_SIZE];

	for (uint32_t row = 0; store && store_read(store, section, row, value, sizeof(value));
	     row++) {
		if (strcmp(value, COST_NO_VALUE) != 0 &&
		    store_read(store, COST_KEYS, row, key, sizeof(key)))
			visit(context, key, value);
	}
}
