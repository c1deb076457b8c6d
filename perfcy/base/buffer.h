// SPDX-License-Identifier: GPL-2.0-only
/* Bytes or text built up in memory. Zeroed, it is empty. A NUL always follows the contents. */
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

struct buffer {
	char *data; /* NULL until something is added */
	size_t size;
	size_t capacity;
};

/* Adds size zero bytes and gives their address, which lasts until the next addition. */
NEVER_NULL void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* Pads with zeros to a multiple of alignment. */
void buffer_align(struct buffer *buffer, size_t alignment);
void buffer_clear(struct buffer *buffer);
/* The contents as a string; "" when empty. */
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
/* The contents, for the caller to free. The buffer is left empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

/* Makes room for at least size more bytes. */
void buffer_grow(struct buffer *buffer, size_t size);

/* buffer_extend(), but the bytes are left for the caller to fill. */
NEVER_NULL static inline char *buffer_make_room(struct buffer *buffer, size_t size)
{
	if (!buffer->data || size >= buffer->capacity - buffer->size)
		buffer_grow(buffer, size);
	buffer->size += size;
	buffer->data[buffer->size] = 0;
	return buffer->data + buffer->size - size;
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_make_room(buffer, size), data, size);
}

static inline void buffer_add_u8(struct buffer *buffer, uint8_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u16(struct buffer *buffer, uint16_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}
