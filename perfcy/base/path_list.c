// SPDX-License-Identifier: GPL-2.0-only
#include "base/path_list.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <string.h>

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
