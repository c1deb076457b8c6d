// SPDX-License-Identifier: GPL-2.0-only
/* The cost tables, FOLDER/ARCHITECTURE/NAME.lut, as sections of a store. */
#pragma once

#include "pmu-tables/pack/rows.h"

void catalogue_cost_tables(const char *folder, struct rows *catalogue);
struct rows *cost_sections(const char *folder, const char *architecture, size_t *section_count);
