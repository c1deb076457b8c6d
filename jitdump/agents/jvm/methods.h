// SPDX-License-Identifier: MIT
/*
 * The Java methods that have been compiled or inlined, and the code dump that lists them.
 *
 * The library's own code dump has a section for each compilation, in the order of the machine code.
 * A JVM compiles, inlines and unrolls the same bytecode many times over, so here each method is
 * listed once, in its own order, and all of its machine code points at those lines.
 *
 * Not thread-safe. Nothing is freed, because the agent lasts as long as its process.
 */
#pragma once

#include "key_table.h"
#include "slow_operations.h"

#include <jvmti.h>
#include <stdbool.h>

struct bytecode {
	uint16_t index;
	uint8_t slow_operation;
};

struct method {
	char *name; /* "java.lang.String.indexOf(int, int)" */
	size_t code_size;
	struct bytecode *bytecodes;
	size_t bytecode_count;
	bool has_slow_operations;
	uint32_t prolog_line; /* then one line for each bytecode, and the epilog; 0 if not listed */
	uint64_t checked_at;
};

struct methods {
	jvmtiEnv *jvmti;
	struct key_table by_id;
	char *path; /* of the code dump */
	int descriptor; /* negative if it cannot be written */
	uint32_t lines;
	uint32_t listed;
	uint64_t epoch; /* raise it to have each method checked for redefinition at its next use */
};

/* Without a code dump in that folder, methods still get their names. */
void methods_init(struct methods *methods, jvmtiEnv *jvmti, const char *folder);
/* Lists the method when first asked. NULL if it has been unloaded, or there is no memory. */
const struct method *methods_get(struct methods *methods, jmethodID id);

/* The place in bytecodes of the one at that index, or -1 for the method's entry. */
int method_find_bytecode(const struct method *method, int index);
