// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps each mapped binary open, so that one which is then deleted or replaced, or is inside a
 * container, can still be copied if it turns out to have samples.
 */
#pragma once

#include "perfdata/records.h"

/* Zeroed, it holds none. */
struct held_binaries {
	struct string_table keys;
	VECTOR(struct held_binary {
		int descriptor; /* or -1 */
		int64_t mapped_at;
		bool has_build_id;
		int64_t modified; /* when it was opened */
	})
	files;
	size_t open_count;
};

/* mapped_at is in nanoseconds since 1970. */
void held_binaries_see(struct held_binaries *held, const struct map_record *map, int64_t mapped_at);
/* A descriptor that stays the holder's; -1 if the file is not held, or has been written to. */
int held_binaries_find(const struct held_binaries *held, const struct map_record *map);
/* Whether any has no build id, or is not at its path now. */
bool held_binaries_need_copies(const struct held_binaries *held);
void held_binaries_deinit(struct held_binaries *held);
