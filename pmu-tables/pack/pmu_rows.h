// SPDX-License-Identifier: GPL-2.0-only
/* An architecture's event lists as the sections that pmu_format.h describes. */
#pragma once

#include "pmu-tables/pack/rows.h"

struct rows *pmu_sections(const char *folder, const char *architecture, size_t *section_count);
