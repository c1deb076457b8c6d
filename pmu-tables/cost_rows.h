// SPDX-License-Identifier: GPL-2.0-only
/*
 * The cost tables that are built in. To the store a table is opaque rows: each line of
 * lut-gen/tables/ARCH/NAME.lut that is neither empty nor starts with '#' is a key, a tab and a
 * value. Safe from any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How many tables the source tree had, built in or not. They are numbered from 0. */
size_t cost_rows_table_count(void);
const char *cost_rows_table_name(size_t table); /* "znver4" */
const char *cost_rows_table_architecture(size_t table); /* its LUT_ARCH: "x86" or "arm64" */
bool cost_rows_table_is_built_in(size_t table);

/* Copies the key's value and a NUL. False if there is no such row, or it does not fit. */
bool cost_rows_find(size_t table, const char *key, char *value, size_t size);
/* Calls visit for every row, in key order. */
void cost_rows_each(size_t table, void (*visit)(void *context, const char *key, const char *value),
		    void *context);
