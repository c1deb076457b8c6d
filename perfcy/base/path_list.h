// SPDX-License-Identifier: GPL-2.0-only
/* What a folder holds. */
#pragma once

#include "base/vector.h"

/* Zeroed, it is empty. It owns its paths. */
struct path_list {
	VECTOR(char *) paths;
};

/* Adds the entries whose names start with prefix, and sorts. An unreadable folder has none. */
void path_list_read(struct path_list *list, const char *folder, const char *prefix);
void path_list_deinit(struct path_list *list);
