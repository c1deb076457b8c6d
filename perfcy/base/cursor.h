// SPDX-License-Identifier: GPL-2.0-only
/*
 * The bounds-checked reader of every binary format, all of them little-endian.
 *
 * A read past the end gives zero or NULL and marks the cursor as overrun, which it stays, so a
 * parser may read a whole record and check once. A cursor owns nothing.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *origin; /* offsets count from here */
	const uint8_t *at;
	const uint8_t *end;
	bool is_overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const uint8_t *bytes = data ? data : (const void *)"";

	return (struct cursor){ .origin = bytes, .at = bytes, .end = bytes + size };
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
	return cursor->at - cursor->origin;
}

static inline size_t cursor_remaining(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* The next size bytes, which need not be aligned. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (__builtin_expect(cursor->is_overrun || size > cursor_remaining(cursor), 0)) {
		cursor->is_overrun = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

/* The same for count items, whose product may overflow. */
static inline const void *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;

	return cursor_bytes(cursor,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *bytes = cursor_bytes(cursor, size);

	if (bytes)
		memcpy(to, bytes, size);
	else
		memset(to, 0, size);
}

#define DEFINE_CURSOR_READER(name, type) \
	static inline type name(struct cursor *cursor) \
	{ \
		type value; \
		cursor_copy(cursor, &value, sizeof(value)); \
		return value; \
	}
DEFINE_CURSOR_READER(cursor_u8, uint8_t)
DEFINE_CURSOR_READER(cursor_u16, uint16_t)
DEFINE_CURSOR_READER(cursor_u32, uint32_t)
DEFINE_CURSOR_READER(cursor_u64, uint64_t)

/* A cursor over the next size bytes, with the same origin; overrun if there are fewer. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;

	part.is_overrun = !cursor_bytes(cursor, size);
	part.end = cursor->at;
	return part;
}

/* A string that ends with a NUL before the cursor does. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *nul = memchr(cursor->at, 0, cursor_remaining(cursor));

	return cursor_bytes(cursor, nul ? (uint64_t)(nul - cursor->at) + 1 : UINT64_MAX);
}

/* NULL, or for an overrun cursor "WHAT is cut short at offset N". */
static inline struct error *cursor_check(const struct cursor *cursor, const char *what)
{
	if (!cursor->is_overrun)
		return NULL;
	return error_new("%s is cut short at offset %zu", what, cursor_offset(cursor));
}

static inline uint64_t load_u64(const void *unaligned)
{
	uint64_t value;

	memcpy(&value, unaligned, sizeof(value));
	return value;
}
