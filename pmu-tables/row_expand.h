// SPDX-License-Identifier: GPL-2.0-only
/* Undoes the codes of store_format.h in a block that zstd has given back. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Text is moved a word at a time, so both buffers need this many bytes beyond their contents. */
enum { EXPAND_SLACK = sizeof(uint64_t) };

/* Writes the rows to text, and where each starts to row_offsets. */
void expand_rows(const char *coded, size_t row_count, char *text, uint16_t *row_offsets);
