// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where a recording's JIT files are: FILE.jit/NAME/, with NAME in the recording's notes. The
 * folder is found by that name, so it stays found when the two are moved or renamed.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Zeroed, it has nowhere to look. */
struct jit_folder {
	char *path; /* absolute; NULL if the recording has none, or it is gone */
	char *beside; /* the folder that the recording is in */
};

/* name may be NULL. */
void jit_folder_init(struct jit_folder *folder, const char *recording_path, const char *name);
void jit_folder_deinit(struct jit_folder *folder);

/* A name for a new recording's folder, to be freed. */
char *jit_folder_new_name(void);
/* Makes FILE.jit/NAME/, private to its owner, and sets folder->path to it. */
MUST_CHECK struct error *jit_folder_create(struct jit_folder *folder, const char *recording_path,
					   const char *name);
bool jit_folder_has_files(const struct jit_folder *folder);
/* Removes the folder if it is empty, and then FILE.jit/ if that is. */
void jit_folder_prune(struct jit_folder *folder);

/*
 * Where the folder keeps its copy of a file that this process wrote, to be freed. A file whose name
 * has another pid, as in a container, goes in a subfolder, since several may have that name.
 */
char *jit_folder_place(const struct jit_folder *folder, uint32_t pid, const char *recorded_path);
/* The folder's copy, else the recorded path, else that name beside the recording. To be freed; or
 * NULL. */
char *jit_folder_find(const struct jit_folder *folder, uint32_t pid, const char *recorded_path);

/* The paths of the entries of a folder whose names start with prefix, sorted. */
struct path_list {
	VECTOR(char *) paths;
};
void path_list_read(struct path_list *list, const char *folder, const char *prefix);
void path_list_deinit(struct path_list *list);
