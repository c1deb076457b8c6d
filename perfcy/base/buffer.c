// SPDX-License-Identifier: GPL-2.0-only
#include "base/buffer.h"

#include "base/vector.h"

#include <string.h>

static char *make_room(struct buffer *buffer, size_t size)
{
	size_t wanted;

	if (__builtin_add_overflow(buffer->size + 1, size, &wanted))
		memory_exhausted();
	if (!buffer->data || wanted > buffer->capacity)
		buffer->data = vector_grow(buffer->data, &buffer->capacity, MAX(wanted, 64), 1);
	buffer->size += size;
	buffer->data[buffer->size] = 0;
	return buffer->data + buffer->size - size;
}

void *buffer_extend(struct buffer *buffer, size_t size)
{
	return memset(make_room(buffer, size), 0, size);
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(make_room(buffer, size), data, size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	buffer_add_text(buffer, text);
}

void buffer_add_u8(struct buffer *buffer, uint8_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u16(struct buffer *buffer, uint16_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_align(struct buffer *buffer, size_t alignment)
{
	buffer_extend(buffer, (alignment - buffer->size % alignment) % alignment);
}

void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	if (buffer->data)
		buffer->data[0] = 0;
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
	char *data = buffer->data ? buffer->data : xstrdup("");

	*buffer = (struct buffer){ 0 };
	return data;
}

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
