// SPDX-License-Identifier: GPL-2.0-only
#include "record/seen_binaries.h"

void seen_binaries_add(struct seen_binaries *seen, const char *path, const struct build_id *id)
{
	uint32_t index = string_table_intern(&seen->paths, path, strlen(path));

	if (index == seen->ids.count)
		VECTOR_PUSH(&seen->ids, *id);
	else if (!build_id_equals(&seen->ids.items[index], id))
		seen->ids.items[index].size = 0;
}

void seen_binaries_list(const struct seen_binaries *seen, struct header *header)
{
	for (size_t i = 0; i < seen->ids.count; i++)
		if (seen->ids.items[i].size)
			header_add_build_id(header, seen->paths.keys.items[i].text,
					    &seen->ids.items[i]);
}

void seen_binaries_deinit(struct seen_binaries *seen)
{
	string_table_deinit(&seen->paths);
	VECTOR_DEINIT(&seen->ids);
}
