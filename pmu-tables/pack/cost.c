// SPDX-License-Identifier: GPL-2.0-only
#include "pmu-tables/pack/cost.h"

#include "pmu-tables/store_format.h"

#include <stdlib.h>
#include <string.h>

void catalogue_cost_tables(const char *folder, struct rows *catalogue)
{
	struct rows architectures = find_paths(folder, "*");

	for (size_t i = 0; i < architectures.count; i++) {
		struct rows paths = find_paths(architectures.texts[i], "*.lut");

		for (size_t j = 0; j < paths.count; j++) {
			rows_add(&catalogue[CATALOGUE_COST_TABLES],
				 path_stem(architectures.texts[i]));
			rows_add(&catalogue[CATALOGUE_COST_TABLES], path_stem(paths.texts[j]));
		}
	}
}

/* The table's keys, each with its value after its NUL. */
static struct rows read_table(const char *path)
{
	struct rows lines = read_lines(path), keys = { 0 };

	for (size_t i = 0; i < lines.count; i++) {
		char *line = lines.texts[i], *tab = strchr(line, '\t');

		if (line[0] == '#' || !line[strspn(line, " \t")])
			continue;
		if (!tab)
			die("%s:%zu: no tab between the key and the value", path, i + 1);
		*tab = 0;
		rows_add(&keys, line);
	}
	return keys;
}

static struct rows values_in_order(const char *path, const struct rows *table,
				   const struct rows *keys)
{
	static char no_value[] = COST_NO_VALUE;
	struct rows values = { 0 };

	for (size_t i = 0; i < keys->count; i++)
		rows_add(&values, no_value);
	for (size_t i = 0; i < table->count; i++) {
		char *key = table->texts[i], **value = &values.texts[rows_find(keys, key)];

		if (*value != no_value)
			die("%s: the key '%s' comes twice", path, key);
		*value = key + strlen(key) + 1;
	}
	return values;
}

struct rows *cost_sections(const char *folder, const char *architecture, size_t *section_count)
{
	struct rows paths = find_paths(text_of("%s/%s", folder, architecture), "*.lut");
	struct rows *sections =
		allocated(calloc(COST_FIRST_TABLE + paths.count, sizeof(*sections)));
	struct rows *tables = sections + COST_FIRST_TABLE;

	for (size_t i = 0; i < paths.count; i++) {
		tables[i] = read_table(paths.texts[i]);
		for (size_t j = 0; j < tables[i].count; j++)
			rows_add(&sections[COST_KEYS], tables[i].texts[j]);
	}
	rows_sort(&sections[COST_KEYS]);
	for (size_t i = 0; i < paths.count; i++)
		tables[i] = values_in_order(paths.texts[i], &tables[i], &sections[COST_KEYS]);
	*section_count = COST_FIRST_TABLE + paths.count;
	return sections;
}
