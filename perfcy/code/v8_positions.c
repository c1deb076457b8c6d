// SPDX-License-Identifier: GPL-2.0-only
#include "code/v8_positions.h"

#include "code/jit_names.h"

static uint64_t position_key(uint32_t line, uint32_t column)
{
	return (uint64_t)line << 32 | column;
}

static uint32_t script_key(const struct jit_entry_reader *reader, const char *script)
{
	return script ? string_table_find(&reader->files, script, strlen(script)) : NO_INDEX;
}

static void add_position(struct v8_positions *positions, uint64_t position, const char *script,
			 uint32_t key)
{
	uint32_t index = pair_table_intern(&positions->anywhere, position, 0);

	if (index == positions->only_script.count)
		VECTOR_PUSH(&positions->only_script, script);
	else if (positions->only_script.items[index] != script)
		positions->only_script.items[index] = NULL;
	pair_table_intern(&positions->in_script, position, key);
}

static void add_baseline_function(struct v8_positions *positions,
				  const struct jit_entry_reader *reader, struct v8_name name)
{
	const char *script = reader->entries.items[0].file;
	uint32_t key = script_key(reader, script);
	uint64_t start = position_key(name.line, name.column);

	pair_table_intern(&positions->functions, start, key);
	add_position(positions, start, script, key);
	VECTOR_FOR_EACH (entry, &reader->entries)
		add_position(positions, position_key(entry->line, entry->column), script, key);
}

static bool names_several_scripts(const struct jit_entry_reader *reader)
{
	VECTOR_FOR_EACH (entry, &reader->entries) {
		if (entry->file != reader->entries.items[0].file)
			return true;
	}
	return false;
}

void v8_positions_build(struct v8_positions *positions, struct jit_entry_reader *reader,
			const struct jitdump_file *dump)
{
	if (positions->is_built)
		return;
	positions->is_built = true;
	VECTOR_FOR_EACH (load, &dump->loads) {
		if (!load->debug_offset)
			continue;
		struct v8_name name = v8_name_parse(load->function.name);

		if (name.tier == V8_BASELINE) {
			jit_entry_reader_read(reader, dump, load, NULL);
			if (reader->entries.count)
				add_baseline_function(positions, reader, name);
		} else if (name.tier == V8_TURBOFAN && !positions->names_inlined_scripts) {
			jit_entry_reader_read(reader, dump, load, NULL);
			positions->names_inlined_scripts = names_several_scripts(reader);
		}
	}
}

static bool has(const struct pair_table *table, uint64_t position, uint32_t script)
{
	return pair_table_find(table, position, script) != NO_INDEX;
}

/* Of several scripts with the position, the one that the code before it came from. */
static const char *find_other_script(const struct v8_positions *positions,
				     const struct jit_entry_reader *reader, uint64_t position,
				     const char *latest)
{
	uint32_t index = pair_table_find(&positions->anywhere, position, 0);

	if (index == NO_INDEX)
		return NULL;
	if (positions->only_script.items[index])
		return positions->only_script.items[index];
	return has(&positions->in_script, position, script_key(reader, latest)) ? latest : NULL;
}

bool v8_positions_correct(const struct v8_positions *positions, struct jit_entry_reader *reader,
			  const char *function_name)
{
	struct v8_name name = v8_name_parse(function_name);

	/* The versions whose names have no column are older than the fault. */
	if (!name.column || !reader->entries.count || names_several_scripts(reader) ||
	    (name.tier == V8_TURBOFAN && positions->names_inlined_scripts))
		return false;
	uint32_t own = script_key(reader, reader->entries.items[0].file);

	/* Without baseline code of its own, even the function's true positions are unknown. */
	if (!has(&positions->functions, position_key(name.line, name.column), own))
		return false;
	const char *latest = NULL;
	bool has_changed = false;

	VECTOR_FOR_EACH (entry, &reader->entries) {
		uint64_t position = position_key(entry->line, entry->column);

		if (has(&positions->in_script, position, own))
			continue;
		entry->file = name.tier == V8_TURBOFAN ?
				      find_other_script(positions, reader, position, latest) :
				      NULL;
		latest = entry->file ?: latest;
		has_changed = true;
	}
	return has_changed;
}

void v8_positions_deinit(struct v8_positions *positions)
{
	pair_table_deinit(&positions->in_script);
	pair_table_deinit(&positions->functions);
	pair_table_deinit(&positions->anywhere);
	VECTOR_DEINIT(&positions->only_script);
}
