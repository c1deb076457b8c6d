// SPDX-License-Identifier: GPL-2.0-only
#include "base/absent_files.h"

#include "base/file.h"
#include "base/guarded.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* Listing a folder of a usual size costs about as much as this many. */
#define MISSES_BEFORE_LISTING 64

/* Some file systems ignore case. */
static uint64_t loose_hash(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = hash * 131 + (uint8_t)(*name | 0x20);
	return hash;
}

/* Those file systems have further rules for other letters. */
static bool is_ascii(const char *name)
{
	while (*name && !(*name & 0x80))
		name++;
	return !*name;
}

/* False for a folder that may have entries that it does not show. */
static bool list(struct absent_files *absent, uint32_t folder)
{
	const char *path = absent->folders.keys.items[folder].text;
	CLEANUP(close_descriptor_at) int place = guarded_open_folder(*path ? path : ".");

	if (place < 0)
		return errno == ENOENT || errno == ENOTDIR;
	int descriptor = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = descriptor < 0 ? NULL : fdopendir(descriptor);

	if (!entries) {
		close_descriptor_at(&descriptor);
		return false;
	}
	for (const struct dirent *entry; errno = 0, (entry = readdir(entries));)
		pair_table_intern(&absent->entries, loose_hash(entry->d_name), folder);
	bool is_whole = !errno;

	closedir(entries);
	return is_whole;
}

bool is_file_unless_absent(struct absent_files *absent, const char *path)
{
	const char *name = path_basename(path);

	if (!absent || !is_ascii(name))
		return path_is_regular_file(path);
	uint32_t folder = string_table_intern(&absent->folders, path, name - path);

	if (folder == absent->searches.count)
		VECTOR_PUSH(&absent->searches, (struct searched_folder){ 0 });
	struct searched_folder *search = &absent->searches.items[folder];

	if (search->is_listed &&
	    pair_table_find(&absent->entries, loose_hash(name), folder) == NO_INDEX)
		return false;
	if (path_is_regular_file(path))
		return true;
	if (++search->misses == MISSES_BEFORE_LISTING)
		search->is_listed = list(absent, folder);
	return false;
}

void absent_files_deinit(struct absent_files *absent)
{
	string_table_deinit(&absent->folders);
	VECTOR_DEINIT(&absent->searches);
	pair_table_deinit(&absent->entries);
}
