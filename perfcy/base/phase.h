// SPDX-License-Identifier: GPL-2.0-only
/* perfcy's own phases, as scopes of the jitdump library. --time prints them. */
#pragma once

#include "base/memory.h"
#include "jitdump/perfcy-jitdump.h"

#define PHASE_JOIN(first, second) first##second
#define PHASE_VARIABLE(line) PHASE_JOIN(phase_, line)

/* Opens a scope that ends with the block. The name must last as long. */
#define PHASE(name) \
	__attribute__((unused)) CLEANUP(phase_end_at) const char *PHASE_VARIABLE(__LINE__) = \
		phase_begin(name)

static inline const char *phase_begin(const char *name)
{
	perfcy_scope_begin(name);
	return name;
}

static inline void phase_end_at(const char *const *name)
{
	perfcy_scope_end(*name);
}

/* Adds to a counter of the innermost phase. */
static inline void phase_count(const char *name, uint64_t value)
{
	perfcy_count(name, value);
}
