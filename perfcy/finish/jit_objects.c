// SPDX-License-Identifier: GPL-2.0-only
#include "finish/jit_objects.h"

#include "base/phase.h"
#include "code/processes.h"
#include "finish/costed_text.h"
#include "finish/jit_elf.h"

#include <elf.h>

static int compare_functions(const void *first, const void *second)
{
	const struct function *a = *(struct function *const *)first;
	const struct function *b = *(struct function *const *)second;

	return COMPARE(a->object->index, b->object->index) ?: COMPARE(a->jit->index, b->jit->index);
}

/* A process that execs, or a pid that is used again, has several. */
static char *name_file(const struct profile *profile, const struct object *object,
		       struct pair_table *used)
{
	uint32_t ordinal = 0;

	while (pair_table_find(used, object->pid, ordinal) != NO_INDEX)
		ordinal++;
	pair_table_intern(used, object->pid, ordinal);
	if (!ordinal)
		return xasprintf("%s/" JIT_ELF_PREFIX "%u.so", profile->folder.path, object->pid);
	return xasprintf("%s/" JIT_ELF_PREFIX "%u-%u.so", profile->folder.path, object->pid,
			 ordinal + 1);
}

static struct error *write_object(struct jit_objects *objects, const struct profile *profile,
				  struct costed_text *text, struct function **functions,
				  size_t count)
{
	AUTO_FREE struct jit_elf_function *entries = xcalloc(count, sizeof(*entries));
	struct jit_object_file *file = &objects->files[functions[0]->object->index];
	/* A perf map does not say. */
	unsigned machine = profile->architecture == ARCHITECTURE_ARM64 ? EM_AARCH64 : EM_X86_64;

	for (size_t i = 0; i < count; i++) {
		entries[i].function = functions[i]->jit;
		entries[i].lines = costed_text_add(text, functions[i], &entries[i].line_count);
		if (functions[i]->jit->code)
			machine = functions[i]->jit->elf_machine;
	}
	TRY(jit_elf_write(file->path, machine, entries, count, &file->build_id));
	for (size_t i = 0; i < count; i++)
		objects->offsets[functions[i]->index] = entries[i].offset;
	return NULL;
}

struct error *jit_objects_write(struct jit_objects *objects, struct profile *profile)
{
	PHASE("write JIT code");
	AUTO_VECTOR(struct function *) functions = { 0 };
	CLEANUP(pair_table_deinit) struct pair_table names = { 0 };

	VECTOR_FOR_EACH (function, &profile->functions)
		if ((*function)->jit)
			VECTOR_PUSH(&functions, *function);
	if (!functions.count)
		return NULL;
	CLEANUP(costed_text_destroy_at) struct costed_text *text = costed_text_create(profile);

	VECTOR_SORT(&functions, compare_functions);
	*objects = (struct jit_objects){
		xcalloc(profile->objects.count, sizeof(*objects->files)),
		profile->objects.count,
		xcalloc(profile->functions.count, sizeof(*objects->offsets)),
		profile->functions.count,
		functions.count,
	};
	for (size_t first = 0, end = 0; first < functions.count; first = end) {
		const struct object *object = functions.items[first]->object;

		while (end < functions.count && functions.items[end]->object == object)
			end++;
		objects->files[object->index].path = name_file(profile, object, &names);
		TRY(write_object(objects, profile, text, functions.items + first, end - first));
	}
	phase_count("functions", functions.count);
	return costed_text_write(text);
}

void jit_objects_deinit(struct jit_objects *objects)
{
	for (size_t i = 0; i < objects->file_count; i++)
		free(objects->files[i].path);
	free(objects->files);
	free(objects->offsets);
	*objects = (struct jit_objects){ 0 };
}
