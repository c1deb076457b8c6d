// SPDX-License-Identifier: GPL-2.0-only
#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE 32768
#define ALIGNMENT 8

struct arena_chunk {
	struct arena_chunk *previous;
	char data[];
};

static char *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = xcalloc(1, sizeof(*chunk) + size);

	chunk->previous = arena->chunks;
	arena->chunks = chunk;
	return chunk->data;
}

void *arena_allocate(struct arena *arena, size_t size)
{
	if (size > PTRDIFF_MAX / 2)
		memory_exhausted();
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (size > CHUNK_SIZE / 4)
		return add_chunk(arena, size);
	if (!arena->next || size > arena->left) {
		arena->next = add_chunk(arena, CHUNK_SIZE);
		arena->left = CHUNK_SIZE;
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_allocate(arena, size);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_allocate(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return arena_strdup(arena, text);
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->previous;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
