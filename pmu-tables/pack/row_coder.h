// SPDX-License-Identifier: GPL-2.0-only
/* Shortens a row by what it shares with the row above, in the codes of store_format.h. */
#pragma once

/* For the first row of a block, above is "". */
char *code_row(const char *above, const char *row);
