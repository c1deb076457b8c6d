// SPDX-License-Identifier: GPL-2.0-only
/*
 * The settings that make runtimes name their JIT code. Any process of a command may be any runtime,
 * so all are set, each adding to the user's own, unless a probe says that it might do harm.
 */
#pragma once

#include "base/error.h"
#include "base/hash.h"
#include "record/runtimes.h"

struct switch_request {
	char *const *command; /* ends with NULL */
	const char *folder; /* absolute: where the runtimes that can be told are to write */
	bool wants_stacks;
	bool may_copy_stacks; /* the user left the way to record them open, and nothing forbids this
				 one */
};

/* Zeroed, nothing was turned on or tried. */
struct runtime_switches {
	VECTOR(char *) settings; /* "NAME=value" */
	struct switch_state {
		const char *variables; /* the names of those that were set, or NULL */
		const char *refusal; /* why it was left off, or NULL */
	} of[RUNTIME_COUNT];
	bool needs_stack_copies; /* the recording must be made as with --call-graph dwarf */
	struct arena arena;
};

void runtime_switches_init(struct runtime_switches *switches, const struct switch_request *request);
/* Says what was turned on or left off, for the runtimes that the files show to have run. */
void runtime_switches_explain(const struct runtime_switches *switches,
			      const struct string_table *mapped_paths, struct warnings *remarks);
void runtime_switches_deinit(struct runtime_switches *switches);

/* Once the command has ended: puts the dumps that runtimes wrote in subfolders with the others. */
void runtime_switches_tidy(const char *folder);

/* For the rows of the table of runtimes. */
struct switch_maker {
	const struct switch_request *request;
	const char *agent; /* its absolute path */
	struct runtime_switches *switches;
	struct switch_state *state;
};
PRINTF_LIKE(3, 4)
void switch_set(struct switch_maker *maker, const char *variable, const char *format, ...);
/* Puts the text and the separator before the variable's value, so that the user's own wins. */
PRINTF_LIKE(4, 5)
void switch_prepend(struct switch_maker *maker, const char *variable, const char *separator,
		    const char *format, ...);
