// SPDX-License-Identifier: GPL-2.0-only
/* A whole cost table in memory, as rows of text, to read from a file or to build and save. */
#pragma once

#include "base/error.h"
#include "base/hash.h"
#include "cost/row.h"

/* Zeroed, it is empty. */
struct sheet {
	struct string_table keys;
	VECTOR(const char *) values; /* of each key */
	struct arena arena;
};

/* Checks the format's version and the syntax of every row, but lets figures be missing. */
MUST_CHECK struct error *sheet_read(struct sheet *sheet, const char *path);
/* In key order, after the comment, each of whose lines must start with '#'. */
MUST_CHECK struct error *sheet_write(const struct sheet *sheet, const char *comment,
				     const char *path);
void sheet_deinit(struct sheet *sheet);

const char *sheet_get(const struct sheet *sheet, const char *key);
bool sheet_get_cost(const struct sheet *sheet, const char *key, struct cost *cost);
void sheet_set(struct sheet *sheet, const char *key, const char *value);
void sheet_set_cost(struct sheet *sheet, const char *key, const struct cost *cost);
void sheet_set_number(struct sheet *sheet, const char *key, double value);

static inline const char *sheet_key(const struct sheet *sheet, size_t index)
{
	return sheet->keys.keys.items[index].text;
}

/* Overrides the sheet's figures and parameters with those of a sheet of measurements. */
void sheet_apply_measurements(struct sheet *sheet, const struct sheet *measurements);
