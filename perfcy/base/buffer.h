// SPDX-License-Identifier: GPL-2.0-only
/* Bytes or text built up in memory. Zeroed, it is empty. A NUL always follows the contents. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct buffer {
	char *data; /* NULL until something is added */
	size_t size;
	size_t capacity;
};

/* Adds size zero bytes and gives their address, which lasts until the next addition. */
NEVER_NULL void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_add_u8(struct buffer *buffer, uint8_t value);
void buffer_add_u16(struct buffer *buffer, uint16_t value);
void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_u64(struct buffer *buffer, uint64_t value);
/* Pads with zeros to a multiple of alignment. */
void buffer_align(struct buffer *buffer, size_t alignment);
void buffer_clear(struct buffer *buffer);
/* The contents as a string; "" when empty. */
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
/* The contents, for the caller to free. The buffer is left empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
