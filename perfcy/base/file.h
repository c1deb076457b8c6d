// SPDX-License-Identifier: GPL-2.0-only
/* Reading whole files, replacing files only once the new one is whole, and paths. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/* A file's bytes. Zeroed, it is empty. */
struct input_file {
	const uint8_t *data;
	size_t size;
	bool is_mapped;
	struct stat status;
};

/* For a path that the user gave: a file, a pipe, or "-" for standard input. */
MUST_CHECK struct error *input_file_open(struct input_file *file, const char *path);
/* For a path found in data: only a regular file, so that a device or pipe cannot hang us. */
MUST_CHECK struct error *input_file_open_regular(struct input_file *file, const char *path);
/* Lets go of the memory behind the first size bytes. They can still be read. */
void input_file_release(const struct input_file *file, size_t size);
void input_file_deinit(struct input_file *file);

/* A small file of /proc or /sys without its final white space, to be freed; NULL if unreadable. */
char *read_small_file(const char *path);

/* A file that is written under a temporary name and takes its real one at the commit. */
struct output_file {
	FILE *stream;
	char *path;
	char *temporary_path; /* NULL when writing straight to "-", a pipe or a device */
};

/* The mode is reduced by the umask. */
MUST_CHECK struct error *output_file_open(struct output_file *file, const char *path, mode_t mode);
/* Reports any write to the stream that failed, and then leaves the old file as it was. */
MUST_CHECK struct error *output_file_commit(struct output_file *file);
/* Removes what was written, unless it was committed. */
void output_file_deinit(struct output_file *file);
/* All three steps at once. */
MUST_CHECK struct error *write_file(const char *path, const void *data, size_t size, mode_t mode);

/* Writes all of it, whatever signals arrive. Returns 0 or an errno. */
int write_fully(int descriptor, const void *data, size_t size);
/* For CLEANUP: closes a descriptor unless it is negative. */
void close_descriptor_at(const int *descriptor);
/* Removes a folder and all in it, following no link. */
void remove_tree(const char *path);

/* What follows the last slash. */
const char *path_basename(const char *path);
/* These three return memory to be freed. path_absolute() follows no link. */
NEVER_NULL char *path_dirname(const char *path);
NEVER_NULL char *path_absolute(const char *path);
NEVER_NULL char *path_join(const char *folder, const char *name);
bool path_is_regular_file(const char *path);
bool path_is_same_file(const char *first, const char *second);
