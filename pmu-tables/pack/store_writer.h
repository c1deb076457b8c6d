// SPDX-License-Identifier: GPL-2.0-only
/* Cuts sections of rows into blocks, trains a dictionary on them, and writes the store. */
#pragma once

#include "pmu-tables/pack/rows.h"

#include <stdio.h>

/* The same rows and the same zstd give the same bytes. */
void write_store(FILE *stream, const char *name, const struct rows *sections, size_t section_count,
		 bool compress);
