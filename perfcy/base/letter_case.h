// SPDX-License-Identifier: GPL-2.0-only
/* Names that may be written in either case. */
#pragma once

#include "base/text.h"

#include <ctype.h>
#include <strings.h>

static inline bool spans_equal_in_any_case(struct span first, struct span second)
{
	return first.length == second.length &&
	       strncasecmp(first.text, second.text, first.length) == 0;
}

/* To be freed. */
NEVER_NULL static inline char *lower_case_copy(struct span text)
{
	char *copy = xstrndup(text.text, text.length);

	for (char *letter = copy; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return copy;
}
