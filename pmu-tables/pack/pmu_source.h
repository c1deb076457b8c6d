// SPDX-License-Identifier: GPL-2.0-only
/* Reads the kernel's tools/perf/pmu-events/arch, which the folder arguments name. */
#pragma once

#include "pmu-tables/pack/rows.h"

#include <jansson.h>

/* The architecture's folders that hold event lists, from its own: "arm/cortex-a55". Sorted. */
struct rows find_models(const char *folder, const char *architecture);
void catalogue_models(const char *folder, struct rows *catalogue);

struct model_lists {
	/* Every event and metric, with its standard event merged in and its "Topic" added. */
	json_t *entries;
	json_t *group_descriptions; /* by name */
};

/* The architecture's standard events and metrics, by name in lower case. */
json_t *read_standard_entries(const char *folder, const char *architecture);
struct model_lists read_model(const char *path, json_t *standard);

/* A member as text; "" if there is none. */
const char *member(const json_t *entry, const char *key);
char *lower_case(const char *text);
