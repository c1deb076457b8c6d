// SPDX-License-Identifier: GPL-2.0-only
/*
 * Allocation that does not return failure, and the cleanup attribute.
 *
 * Readers check every size from a file against the file's own before they allocate, so running
 * out of memory is the machine's state, not the input's doing, and ends the program through the
 * handler that main() sets.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Calls function(&variable) when the variable goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer_at)

/* Defines FUNCTION_at(), so that CLEANUP(FUNCTION_at) destroys a pointer unless it is NULL. */
#define DEFINE_POINTER_CLEANUP(type, function) \
	static inline void function##_at(type **pointer) /* NOLINT(bugprone-macro-parentheses) */ \
	{ \
		if (*pointer) \
			function(*pointer); \
	}

/* The value of a pointer variable, which is left NULL so that its cleanup does nothing. */
#define TAKE(pointer) \
	({ \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL; \
		taken_; \
	})

/* Starts to load the memory, which need not be there. */
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	/* Or else gcc sees no effect in a function that only prefetches, and drops calls to it. */
	__asm__ volatile("");
}

void free_pointer_at(void *pointer);

/* The handler must not return. Without one, the program aborts. */
void memory_set_exhaustion_handler(void (*handler)(void));
__attribute__((noreturn)) void memory_exhausted(void);

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
/* The same for a table that will be used all over, which is given huge pages if it is large. */
NEVER_NULL void *xcalloc_dense(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *memory, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *memory, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 0) char *xvasprintf(const char *format, va_list arguments);
