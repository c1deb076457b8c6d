// SPDX-License-Identifier: GPL-2.0-only
/* Memory that is freed all at once and never moves. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include "base/memory.h"

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
NEVER_NULL void *arena_allocate(struct arena *arena, size_t size);
NEVER_NULL void *arena_copy(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *text, size_t length);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
void arena_deinit(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
