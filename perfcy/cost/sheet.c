// SPDX-License-Identifier: GPL-2.0-only
#include "cost/sheet.h"

#include "base/file.h"
#include "base/file_kind.h"
#include "base/letter_case.h"
#include "cost/access.h"
#include "cost/decoder.h"

#include <math.h>
#include <string.h>

const char *sheet_get(const struct sheet *sheet, const char *key)
{
	uint32_t index = string_table_find(&sheet->keys, key, strlen(key));

	return index == NO_INDEX ? NULL : sheet->values.items[index];
}

bool sheet_get_cost(const struct sheet *sheet, const char *key, struct cost *cost)
{
	const char *value = sheet_get(sheet, key);

	return value && key[0] != '@' && cost_parse(span_of(value), cost);
}

void sheet_set(struct sheet *sheet, const char *key, const char *value)
{
	uint32_t index = string_table_intern(&sheet->keys, key, strlen(key));

	if (index == sheet->values.count)
		VECTOR_PUSH(&sheet->values, NULL);
	sheet->values.items[index] = arena_strdup(&sheet->arena, value);
}

void sheet_set_cost(struct sheet *sheet, const char *key, const struct cost *cost)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	cost_format(cost, &text);
	sheet_set(sheet, key, text.data);
}

void sheet_set_number(struct sheet *sheet, const char *key, double value)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_add_hundredths(&text, lround(value * 100));
	sheet_set(sheet, key, text.data);
}

static struct error *read_row(struct sheet *sheet, struct span line)
{
	struct span name = span_trim(span_next_field(&line, '\t'));
	AUTO_FREE char *key = lower_case_copy(name);
	struct span rest = span_trim(line);
	AUTO_FREE char *value = xstrndup(rest.text, rest.length);
	struct cost cost;

	if (!*key || !*value || name.length > KEY_SIZE - sizeof(" ~"))
		return error_new("expected a key, a tab and a value; is this a cost table?");
	if (strcmp(key, "@format") == 0 && strcmp(value, TABLE_FORMAT) != 0)
		return error_new("the format is version %s, but this perfcy reads " TABLE_FORMAT
				 "; make the table again",
				 value);
	if (key[0] != '@' && !cost_parse(rest, &cost))
		return error_new("expected Cy, latency, bypass, slots, ports and source for '%s'",
				 key);
	if (sheet_get(sheet, key))
		return error_new("'%s' has a row already", key);
	sheet_set(sheet, key, value);
	return NULL;
}

struct error *sheet_read(struct sheet *sheet, const char *path)
{
	CLEANUP(input_file_deinit) struct input_file file = { 0 };
	struct span line;

	TRY(input_file_open(&file, path));
	TRY(refuse_known_kind(path, file.data, file.size, "a cost table"));
	struct line_reader lines = line_reader_over(file.data, file.size);

	while (line_reader_next(&lines, &line)) {
		line = span_trim(line);
		if (line.length && line.text[0] != '#')
			TRY(error_wrap(read_row(sheet, line), "%s:%zu", path, lines.number));
	}
	if (!sheet_get(sheet, "@format"))
		return error_new("%s is not a cost table: it has no @format row", path);
	return NULL;
}

static int compare_texts(const void *first, const void *second)
{
	return strcmp(*(const char *const *)first, *(const char *const *)second);
}

struct error *sheet_write(const struct sheet *sheet, const char *comment, const char *path)
{
	AUTO_VECTOR(const char *) keys = { 0 };
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	for (size_t i = 0; i < sheet->values.count; i++)
		VECTOR_PUSH(&keys, sheet_key(sheet, i));
	VECTOR_SORT(&keys, compare_texts);
	buffer_add_text(&text, comment);
	VECTOR_FOR_EACH (key, &keys)
		buffer_printf(&text, "%s\t%s\n", *key, sheet_get(sheet, *key));
	return write_file(path, text.data, text.size, 0666);
}

void sheet_deinit(struct sheet *sheet)
{
	string_table_deinit(&sheet->keys);
	VECTOR_DEINIT(&sheet->values);
	arena_deinit(&sheet->arena);
}

static uint32_t number_in(const struct sheet *sheet, const char *key, uint32_t otherwise)
{
	uint32_t value;

	if (!parse_hundredths(span_of(sheet_get(sheet, key) ?: ""), &value) || value == NO_FIGURE)
		return otherwise;
	return value;
}

/* The parameter for the time of the form's load, or NULL if it has none. */
static const char *load_parameter(const struct sheet *sheet, const char *key)
{
	bool is_arm64 = strcmp(sheet_get(sheet, "@architecture") ?: "", "arm64") == 0;

	if (!matches_any(is_arm64 ? "ld*" : "*,m *,m[0-9,~]* pop?r*", key))
		return NULL;
	return matches_any(is_arm64 ? "*[!a-z][bhsdqvz][,.}]*" : "*[!a-z][xyz],*", key) ?
		       "@vector_load" :
		       "@load";
}

/* Whatever took no longer than a plain load takes as long as one was measured to. */
static void retime_loads(struct sheet *sheet, const struct sheet *measurements)
{
	struct cost cost;

	for (size_t i = 0; i < sheet->values.count; i++) {
		const char *key = sheet_key(sheet, i);
		const char *parameter = load_parameter(sheet, key);

		if (!parameter || !sheet_get_cost(sheet, key, &cost) ||
		    cost.bypass < cost.latency || cost.latency > number_in(sheet, parameter, 0))
			continue;
		cost.latency = cost.bypass = number_in(measurements, parameter, cost.latency);
		sheet_set_cost(sheet, key, &cost);
	}
}

/* A divisor in memory cannot be timed, because the memory holds zeros. It costs a load more. */
static void derive_divisions(struct sheet *sheet)
{
	static const char *const mnemonics[] = { "div", "idiv" };
	struct cost cost;

	for (size_t i = 0; i < ARRAY_SIZE(mnemonics); i++)
		for (unsigned bits = 8; bits <= 64; bits *= 2) {
			AUTO_FREE char *by_register = xasprintf("%s r%u", mnemonics[i], bits);
			AUTO_FREE char *by_memory = xasprintf("%s m%u", mnemonics[i], bits);
			struct cost old;

			if (!sheet_get_cost(sheet, by_register, &cost) ||
			    !source_is_measured(cost.source) ||
			    !sheet_get_cost(sheet, by_memory, &old) ||
			    source_is_measured(old.source))
				continue;
			cost.bypass = cost.latency;
			cost.latency += number_in(sheet, "@load", 0);
			cost.source = SOURCE_RULE;
			sheet_set_cost(sheet, by_memory, &cost);
		}
}

void sheet_apply_measurements(struct sheet *sheet, const struct sheet *measurements)
{
	retime_loads(sheet, measurements);
	for (const struct parameter_name *name = parameter_names; name->key; name++)
		if (sheet_get(measurements, name->key))
			sheet_set(sheet, name->key, sheet_get(measurements, name->key));
	for (size_t i = 0; i < measurements->values.count; i++) {
		const char *key = sheet_key(measurements, i);
		const char *load = load_parameter(sheet, key);
		struct cost measured;
		struct cost cost;

		if (!sheet_get_cost(measurements, key, &measured))
			continue;
		if (!sheet_get_cost(sheet, key, &cost)) {
			if (measured.cy == NO_FIGURE)
				continue;
			cost = (struct cost){ .latency = 100, .bypass = 100, .slots = 100 };
		}
		if (load && measured.latency == NO_FIGURE && measured.bypass != NO_FIGURE)
			measured.latency = number_in(sheet, load, 0) + measured.bypass;
		cost_apply_measurement(&cost, &measured,
				       MAX(number_in(sheet, "@width", 0), 100) / 100.0);
		sheet_set_cost(sheet, key, &cost);
	}
	derive_divisions(sheet);
}
