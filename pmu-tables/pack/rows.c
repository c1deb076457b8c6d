// SPDX-License-Identifier: GPL-2.0-only
#include "pmu-tables/pack/rows.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("pack: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(EXIT_FAILURE);
}

void *allocated(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

char *text_of(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	return allocated(length < 0 ? NULL : text);
}

void rows_add(struct rows *rows, char *text)
{
	/* The room doubles whenever the count reaches a power of two. */
	if ((rows->count & (rows->count - 1)) == 0)
		rows->texts =
			allocated(reallocarray(rows->texts, 2 * rows->count + 1, sizeof(char *)));
	rows->texts[rows->count++] = text;
	rows->is_sorted = false;
}

static int compare_texts(const void *first, const void *second)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

void rows_sort(struct rows *rows)
{
	size_t kept = 0;

	if (rows->count)
		qsort(rows->texts, rows->count, sizeof(char *), compare_texts);
	for (size_t i = 0; i < rows->count; i++) {
		if (!kept || strcmp(rows->texts[kept - 1], rows->texts[i]) != 0)
			rows->texts[kept++] = rows->texts[i];
	}
	rows->count = kept;
	rows->is_sorted = true;
}

size_t rows_find(const struct rows *rows, const char *text)
{
	if (!rows->count)
		return 0;
	char **found = bsearch(&text, rows->texts, rows->count, sizeof(char *), compare_texts);

	return found ? (size_t)(found - rows->texts) : rows->count;
}

struct rows read_lines(const char *path)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	FILE *stream = fopen(path, "r");
	struct rows lines = { 0 };
	char *line = NULL;
	size_t room = 0;

	while (stream && getline(&line, &room, stream) > 0) {
		size_t start = strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0;

		rows_add(&lines, allocated(strndup(line + start, strcspn(line + start, "\r\n"))));
	}
	if (!stream || ferror(stream))
		die("cannot read %s: %s", path, strerror(errno));
	fclose(stream);
	return lines;
}

struct rows find_paths(const char *folder, const char *pattern)
{
	DIR *listing = opendir(folder);
	struct rows paths = { 0 };

	if (!listing && errno != ENOENT && errno != ENOTDIR)
		die("cannot read %s: %s", folder, strerror(errno));
	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0)
			rows_add(&paths, text_of("%s/%s", folder, entry->d_name));
	}
	if (listing)
		closedir(listing);
	rows_sort(&paths);
	return paths;
}

char *path_stem(const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');

	return allocated(strndup(name, dot ? (size_t)(dot - name) : strlen(name)));
}
