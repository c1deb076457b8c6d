// SPDX-License-Identifier: GPL-2.0-only
#include "lut-gen/collapse.h"

#include <string.h>

void candidates_add(struct candidates *candidates, const char *key, const struct cost *cost)
{
	uint32_t index = string_table_intern(&candidates->keys, key, strlen(key));

	VECTOR_PUSH(&candidates->list, (struct candidate){ index, candidates->list.count, *cost });
}

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first;
	const struct candidate *b = second;

	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	if (a->cost.cy != b->cost.cy)
		return COMPARE(a->cost.cy, b->cost.cy);
	return COMPARE(a->cost.latency, b->cost.latency) ?: COMPARE(a->order, b->order);
}

static void fill_in(uint32_t *figure, uint32_t other)
{
	if (*figure == NO_FIGURE)
		*figure = other;
}

static struct cost median_of(const struct candidate *sorted, size_t count)
{
	size_t with_cy = 0;

	while (with_cy < count && sorted[with_cy].cost.cy != NO_FIGURE)
		with_cy++;
	struct cost cost = sorted[((with_cy ?: count) - 1) / 2].cost;

	for (size_t i = 0; i < count; i++) {
		fill_in(&cost.latency, sorted[i].cost.latency);
		fill_in(&cost.bypass, sorted[i].cost.bypass);
		fill_in(&cost.slots, sorted[i].cost.slots);
	}
	return cost;
}

void candidates_collapse(struct candidates *candidates, struct sheet *sheet)
{
	VECTOR_SORT(&candidates->list, compare_candidates);
	const struct candidate *list = candidates->list.items;

	for (size_t first = 0, end = 0; first < candidates->list.count; first = end) {
		while (end < candidates->list.count && list[end].key == list[first].key)
			end++;
		struct cost cost = median_of(list + first, end - first);

		sheet_set_cost(sheet, candidates->keys.keys.items[list[first].key].text, &cost);
	}
}

void candidates_deinit(struct candidates *candidates)
{
	string_table_deinit(&candidates->keys);
	VECTOR_DEINIT(&candidates->list);
}

static void collapse_by(const struct sheet *sheet, void (*widen)(const char *, char *),
			struct sheet *result)
{
	CLEANUP(candidates_deinit) struct candidates candidates = { 0 };
	char wider[KEY_SIZE];
	struct cost cost;

	for (size_t i = 0; i < sheet->values.count; i++) {
		const char *key = sheet_key(sheet, i);

		if (!strchr(key, ' ') || strchr(key, '=') || !sheet_get_cost(sheet, key, &cost))
			continue;
		widen(key, wider);
		candidates_add(&candidates, wider, &cost);
	}
	candidates_collapse(&candidates, result);
}

void sheet_add_fallbacks(struct sheet *sheet, const struct forms *forms)
{
	CLEANUP(sheet_deinit) struct sheet by_width = { 0 };
	CLEANUP(sheet_deinit) struct sheet by_mnemonic = { 0 };
	char wider[KEY_SIZE];

	collapse_by(sheet, key_for_any_width, &by_width);
	collapse_by(sheet, key_for_any_operands, &by_mnemonic);
	for (size_t i = 0; i < by_mnemonic.values.count; i++)
		sheet_set(sheet, sheet_key(&by_mnemonic, i), by_mnemonic.values.items[i]);
	VECTOR_FOR_EACH (form, &forms->list) {
		key_for_any_width(form->key, wider);
		if (!sheet_get(sheet, form->key) && sheet_get(&by_width, wider))
			sheet_set(sheet, wider, sheet_get(&by_width, wider));
	}
}
