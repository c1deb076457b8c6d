// SPDX-License-Identifier: MIT
#include "compilation.h"

#include <jvmticmlr.h>
#include <limits.h>
#include <stdlib.h>

/* How many records on each side of a slow instruction may say which bytecode it is. */
#define NEIGHBOURS 3
/* Compilers mostly keep the order of bytecodes, so a step against it counts as this many. */
#define BACKWARD_WEIGHT 4

/* A line of the code dump. */
struct place {
	const struct method *method; /* NULL if it has none */
	int bytecode; /* -1 is the prolog, and the method's count of bytecodes the epilog */
	bool is_inlined;
};

struct mapper {
	const struct compilation *compilation;
	struct methods *methods;
	struct perfcy_function *function;
	const PCStackInfo *records; /* each is for the code that ends at its pc */
	int record_count;
	bool has_slow_operations;
	struct place latest;
};

static struct place place_of(struct mapper *mapper, const PCStackInfo *record, int frame)
{
	if (frame >= record->numstackframes)
		return (struct place){ 0 };
	const struct method *method = methods_get(mapper->methods, record->methods[frame]);

	if (!method || !method->prolog_line)
		return (struct place){ 0 };
	return (struct place){ method, method_find_bytecode(method, record->bcis[frame]),
			       frame + 1 < record->numstackframes };
}

/* The innermost frame with bytecode: the others are native methods that the compiler knows. */
static struct place innermost_place(struct mapper *mapper, const PCStackInfo *record)
{
	struct place place = { 0 };

	for (int frame = 0; !place.method && frame < record->numstackframes; frame++)
		place = place_of(mapper, record, frame);
	return place;
}

static void map(struct mapper *mapper, size_t offset, struct place place)
{
	const struct place *latest = &mapper->latest;
	bool is_same_frame =
		place.method == latest->method && place.is_inlined == latest->is_inlined;

	if (!place.method || (is_same_frame && place.bytecode == latest->bytecode))
		return;
	if (!is_same_frame)
		perfcy_function_inlined(mapper->function,
					place.is_inlined ? place.method->name : NULL);
	perfcy_function_line(mapper->function, offset, mapper->methods->path,
			     place.method->prolog_line + 1 + place.bytecode);
	mapper->latest = place;
}

struct match {
	struct place place;
	int distance;
};

/* direction is 1 if the instruction comes after the code of the given place, and -1 if before. */
static void search_near(struct place near, int direction, int handicap,
			enum slow_operation operation, struct match *best)
{
	if (!near.method || !near.method->has_slow_operations)
		return;
	for (int i = 0; i < (int)near.method->bytecode_count; i++) {
		int steps = (i - near.bytecode) * direction;
		int distance = handicap + (steps < 0 ? -steps * BACKWARD_WEIGHT : steps);

		if (near.method->bytecodes[i].slow_operation == operation &&
		    distance < best->distance)
			*best = (struct match){ { near.method, i, near.is_inlined }, distance };
	}
}

/* The bytecode with that operation that is nearest to those of the records around the given one. */
static struct place find_bytecode_for(struct mapper *mapper, int covering,
				      enum slow_operation operation)
{
	struct match best = { .distance = INT_MAX };

	for (int i = covering - NEIGHBOURS; i < covering + NEIGHBOURS; i++) {
		if (i < 0 || i >= mapper->record_count)
			continue;
		const PCStackInfo *record = &mapper->records[i];
		int between = i < covering ? covering - 1 - i : i - covering;

		for (int frame = 0; frame < record->numstackframes; frame++)
			search_near(place_of(mapper, record, frame), i < covering ? 1 : -1,
				    BACKWARD_WEIGHT * (between + frame), operation, &best);
	}
	return best.place;
}

static void map_record(struct mapper *mapper, int index, size_t start, size_t end)
{
	struct place place = innermost_place(mapper, &mapper->records[index]);
	size_t length;

	map(mapper, start, place);
	for (size_t at = start; mapper->has_slow_operations && at < end; at++) {
		enum slow_operation operation = slow_operation_of_instruction(
			mapper->compilation->code + at, mapper->compilation->size - at, &length);

		if (operation == NOT_SLOW || at + length > end)
			continue;
		map(mapper, at, find_bytecode_for(mapper, index, operation));
		if (at + length < end)
			map(mapper, at + length, place);
		at += length - 1;
	}
}

static void find_records(struct mapper *mapper)
{
	const jvmtiCompiledMethodLoadRecordHeader *header = mapper->compilation->compile_info;

	while (header && header->kind != JVMTI_CMLR_INLINE_INFO)
		header = header->next;
	if (!header)
		return;
	mapper->records = ((const jvmtiCompiledMethodLoadInlineRecord *)header)->pcinfo;
	mapper->record_count = ((const jvmtiCompiledMethodLoadInlineRecord *)header)->numpcs;
	for (int i = 0; i < mapper->record_count; i++) {
		for (int frame = 0; frame < mapper->records[i].numstackframes; frame++) {
			const struct method *method =
				methods_get(mapper->methods, mapper->records[i].methods[frame]);

			mapper->has_slow_operations |= method && method->has_slow_operations;
		}
	}
}

void compilation_describe(const struct compilation *compilation, struct methods *methods,
			  struct perfcy_function *function)
{
	struct mapper mapper = { compilation, methods, function };
	const struct method *method = compilation->method;
	size_t start = 0;

	if (!method->prolog_line)
		return;
	find_records(&mapper);
	for (int i = 0; i < mapper.record_count; i++) {
		size_t end = (uintptr_t)mapper.records[i].pc - (uintptr_t)compilation->code;

		if (end <= start || end > compilation->size)
			continue;
		map_record(&mapper, i, start, end);
		start = end;
	}
	if (start)
		map(&mapper, start, (struct place){ method, (int)method->bytecode_count });
}
