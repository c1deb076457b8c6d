// SPDX-License-Identifier: GPL-2.0-only
/* Reading text that people save or type, and showing text that came from anywhere. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Part of a longer text, with no NUL of its own. Print it with "%.*s" and SPAN_ARGUMENTS. */
struct span {
	const char *text;
	size_t length;
};
#define SPAN_ARGUMENTS(span) (int)(span).length, (span).text

struct span span_of(const char *text);
struct span span_trim(struct span span);
bool span_equals(struct span span, const char *text);
/* Removes the prefix if the span starts with it, and says whether it did. */
bool span_skip_prefix(struct span *span, const char *prefix);
/* Removes and returns what comes before the first separator, or everything if there is none. */
struct span span_next_field(struct span *span, char separator);
/* Removes and returns the first run of characters that are not white space. */
struct span span_next_word(struct span *span);
/* The whole span as a number in base 10 or 16 (any case, 0x optional). False if it is none. */
bool span_to_u64(struct span span, unsigned base, uint64_t *value);

/* Splits text into lines that end with LF, CRLF or CR, leaving out a UTF-8 byte-order mark. */
struct line_reader {
	struct span rest;
	size_t number; /* of the line last returned, from 1 */
	bool was_terminated; /* false for a last line with no line end */
};
struct line_reader line_reader_over(const void *text, size_t size);
bool line_reader_next(struct line_reader *reader, struct span *line);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* "s" unless count is 1. */
const char *plural(uint64_t count);
/* The length of the valid UTF-8 sequence that starts the span, or 0. */
size_t utf8_sequence_length(struct span span);
/* Adds the text as one harmless line: control characters and invalid UTF-8 become \n or \xNN. */
void buffer_add_printable(struct buffer *buffer, struct span text);
/* Adds the text as one word of a shell command, quoted if it needs to be. */
void buffer_add_shell_word(struct buffer *buffer, const char *text);

/* Edits (insert, delete, change, swap) between two words, ignoring case. */
size_t edit_distance(const char *first, const char *second);

/* Finds the nearest of many words to a misspelt one: set wanted, offer each, read best. */
struct suggestion {
	const char *wanted;
	const char *best; /* NULL if none was near */
	size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
