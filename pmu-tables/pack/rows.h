// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists of texts, and the packer's way of failing. The packer runs once and ends, so it frees
 * nothing, and any failure ends it with a message.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
/* Dies if the memory is NULL. */
__attribute__((returns_nonnull)) void *allocated(void *memory);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *text_of(const char *format, ...);

/* Zeroed, it is empty. */
struct rows {
	char **texts;
	size_t count;
	bool is_sorted; /* by rows_sort(), so that it can be searched */
};

void rows_add(struct rows *rows, char *text);
/* Sorts by bytes and drops repeats. */
void rows_sort(struct rows *rows);
/* The index of a text in sorted rows, or their count. */
size_t rows_find(const struct rows *rows, const char *text);

/* A file's lines, without byte-order mark or line ends. */
struct rows read_lines(const char *path);
/* The paths that match "FOLDER/PATTERN", sorted. Only the pattern holds wildcards. */
struct rows find_paths(const char *folder, const char *pattern);
/* The last part of a path, up to its last dot. */
char *path_stem(const char *path);
