// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looking for many files that are mostly not there, such as the made-up names of generated scripts.
 * A folder in which many were missed is listed once, which saves a system call for each of the
 * rest. So a file that is added to that folder later is not seen.
 */
#pragma once

#include "base/hash.h"

/* Zeroed, it knows nothing. */
struct absent_files {
	struct string_table folders;
	VECTOR(struct searched_folder {
		uint32_t misses;
		bool is_listed;
	})
	searches;
	struct pair_table entries; /* the hash of a name in a listed folder, and the folder */
};

/* path_is_regular_file(), with what has been learnt. absent may be NULL. */
bool is_file_unless_absent(struct absent_files *absent, const char *path);
void absent_files_deinit(struct absent_files *absent);
