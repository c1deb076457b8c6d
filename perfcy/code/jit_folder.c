// SPDX-License-Identifier: GPL-2.0-only
#include "code/jit_folder.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SUFFIX ".jit"
#define DELETED " (deleted)"

static int compare_paths(const void *first, const void *second)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

void path_list_read(struct path_list *list, const char *folder, const char *prefix)
{
	DIR *entries = opendir(folder);

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (text_starts_with(entry->d_name, prefix) && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			VECTOR_PUSH(&list->paths, path_join(folder, entry->d_name));
	closedir(entries);
	VECTOR_SORT(&list->paths, compare_paths);
}

void path_list_deinit(struct path_list *list)
{
	VECTOR_FOR_EACH (path, &list->paths)
		free(*path);
	VECTOR_DEINIT(&list->paths);
}

/* The name comes from a file, and must not lead anywhere else. */
static bool is_plain_name(const char *name)
{
	return name && *name && !name[strspn(name, "0123456789-")];
}

static bool is_folder(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static char *find_by_name(const char *recording_path, const char *beside, const char *name)
{
	CLEANUP(path_list_deinit) struct path_list neighbours = { 0 };
	AUTO_FREE char *own = xasprintf("%s" SUFFIX "/%s", recording_path, name);

	if (is_folder(own))
		return TAKE(own);
	path_list_read(&neighbours, beside, "");
	VECTOR_FOR_EACH (neighbour, &neighbours.paths) {
		AUTO_FREE char *path = path_join(*neighbour, name);

		if (text_ends_with(*neighbour, SUFFIX) && is_folder(path))
			return TAKE(path);
	}
	return NULL;
}

void jit_folder_init(struct jit_folder *folder, const char *recording_path, const char *name)
{
	AUTO_FREE char *path = realpath(recording_path, NULL) ?: path_absolute(recording_path);

	*folder = (struct jit_folder){ .beside = path_dirname(path) };
	if (is_plain_name(name))
		folder->path = find_by_name(path, folder->beside, name);
}

void jit_folder_deinit(struct jit_folder *folder)
{
	free(TAKE(folder->path));
	free(TAKE(folder->beside));
}

char *jit_folder_new_name(void)
{
	struct timespec now;
	struct tm parts;
	char date[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", gmtime_r(&now.tv_sec, &parts));
	return xasprintf("%s-%06ld", date, now.tv_nsec / 1000);
}

static struct error *make_own_folder(const char *path)
{
	struct stat status;

	if ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
		return error_errno(errno, "cannot make the folder %s", path);
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return error_new(
			"%s is in the way: it is not a folder of your own; move it, or choose another file with -o",
			path);
	return NULL;
}

struct error *jit_folder_create(struct jit_folder *folder, const char *recording_path,
				const char *name)
{
	AUTO_FREE char *absolute = path_absolute(recording_path);
	AUTO_FREE char *outer = xasprintf("%s" SUFFIX, absolute);
	AUTO_FREE char *inner = path_join(outer, name);

	if (!is_plain_name(name))
		return error_new("'%s' cannot be the name of a recording's folder", name);
	TRY(make_own_folder(outer));
	TRY(make_own_folder(inner));
	free(folder->path);
	folder->path = TAKE(inner);
	return NULL;
}

bool jit_folder_has_files(const struct jit_folder *folder)
{
	CLEANUP(path_list_deinit) struct path_list files = { 0 };

	if (folder->path)
		path_list_read(&files, folder->path, "");
	return files.paths.count > 0;
}

void jit_folder_prune(struct jit_folder *folder)
{
	if (!folder->path || (rmdir(folder->path) < 0 && errno != ENOENT))
		return;
	AUTO_FREE char *inner = TAKE(folder->path);
	AUTO_FREE char *outer = path_dirname(inner);

	rmdir(outer);
}

/* Without what the kernel adds to the path of a file that has been unlinked. */
static char *living_path(const char *recorded_path)
{
	size_t cut = text_ends_with(recorded_path, DELETED) ? strlen(DELETED) : 0;

	return xstrndup(recorded_path, strlen(recorded_path) - cut);
}

char *jit_folder_place(const struct jit_folder *folder, uint32_t pid, const char *recorded_path)
{
	AUTO_FREE char *name = living_path(path_basename(recorded_path));
	const char *number = strchr(name, '-');

	if (number && strtoul(number + 1, NULL, 10) == pid)
		return path_join(folder->path, name);
	return xasprintf("%s/%u/%s", folder->path, pid, name);
}

char *jit_folder_find(const struct jit_folder *folder, uint32_t pid, const char *recorded_path)
{
	AUTO_FREE char *path = living_path(recorded_path);
	const char *name = path_basename(path);
	/* A source file in the recorded place is not to be mistaken for a runtime's own file. */
	bool is_kept =
		folder->path && (text_starts_with(name, "jit-") || text_starts_with(name, "perf-"));
	char *candidates[] = {
		is_kept ? jit_folder_place(folder, pid, path) : NULL,
		is_kept ? path_join(folder->path, name) : NULL,
		xstrdup(path),
		folder->beside ? path_join(folder->beside, name) : NULL,
	};
	char *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		if (!found && candidates[i] && path_is_regular_file(candidates[i]))
			found = TAKE(candidates[i]);
		free(candidates[i]);
	}
	return found;
}
