// SPDX-License-Identifier: GPL-2.0-only
/*
 * Failures and warnings as values.
 *
 * A function that can fail returns a struct error *, NULL on success, which the caller owns. A
 * message says what failed, on which file and where, and what to do next; it starts in lower case
 * and has no final full stop. Only cmd/ prints them.
 */
#pragma once

#include "base/memory.h"
#include "base/vector.h"

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))

struct error {
	char *message;
	int number; /* the errno behind it, or 0 */
	bool is_usage; /* a wrong call rather than a failure */
};

NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_new(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 2) struct error *error_usage(const char *format, ...);
/* "MESSAGE: strerror(number)". */
NEVER_NULL PRINTF_LIKE(2, 3) struct error *error_errno(int number, const char *format, ...);
/* Puts "CONTEXT: " before the message and returns the same error. NULL stays NULL. */
PRINTF_LIKE(2, 3) struct error *error_wrap(struct error *error, const char *format, ...);
/* Takes NULL too. */
void error_destroy(struct error *error);
DEFINE_POINTER_CLEANUP(struct error, error_destroy)

/* Returns from the calling function if the call fails. */
#define TRY(call) \
	do { \
		struct error *tried_ = (call); \
		if (tried_) \
			return tried_; \
	} while (0)

/* What went wrong without stopping the work. Zeroed, it is empty. */
struct warnings {
	VECTOR(char *) texts;
};

/* A text that is already there is not added again. A NULL list discards it. */
PRINTF_LIKE(2, 3) void warnings_add(struct warnings *warnings, const char *format, ...);
/* Adds the error's message, if there is an error, and destroys it. Says whether there was one. */
bool warnings_absorb(struct warnings *warnings, struct error *error);
void warnings_deinit(struct warnings *warnings);
