// SPDX-License-Identifier: GPL-2.0-only
#include "record/rotation.h"

#include "code/jit_folder.h"
#include "perfdata/recording.h"

#include <errno.h>
#include <unistd.h>

/* To be freed; NULL if the file is no recording of ours. */
static char *folder_name_of(const char *path)
{
	CLEANUP(notes_deinit) struct notes notes = { 0 };
	const char *name =
		recording_peek_notes(path, &notes) ? notes_get(&notes, NOTE_FOLDER) : NULL;

	return name ? xstrdup(name) : NULL;
}

static bool is_still_used(const char *beside, const char *name)
{
	CLEANUP(path_list_deinit) struct path_list neighbours = { 0 };

	path_list_read(&neighbours, beside, "");
	VECTOR_FOR_EACH (neighbour, &neighbours.paths) {
		AUTO_FREE char *theirs = folder_name_of(*neighbour);

		if (theirs && strcmp(theirs, name) == 0)
			return true;
	}
	return false;
}

/* The name comes from a file, so only a folder of our own under FILE.jit is ever removed. */
static void remove_folder(const char *path, const char *name)
{
	CLEANUP(jit_folder_deinit) struct jit_folder folder = { 0 };
	AUTO_FREE char *outer = xasprintf("%s.jit", path);
	AUTO_FREE char *inner = path_join(outer, name);
	struct stat status;

	if (lstat(outer, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	    lstat(inner, &status) < 0)
		return;
	jit_folder_init(&folder, path, name);
	if (!folder.path || is_still_used(folder.beside, name))
		return;
	remove_tree(inner);
	rmdir(outer);
}

struct error *keep_as_old(const char *path)
{
	AUTO_FREE char *old_path = xasprintf("%s.old", path);
	AUTO_FREE char *leaving = folder_name_of(old_path);

	if (rename(path, old_path) < 0)
		return errno == ENOENT ? NULL :
					 error_errno(errno, "cannot keep %s as %s", path, old_path);
	if (leaving)
		remove_folder(path, leaving);
	return NULL;
}
