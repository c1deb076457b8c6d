// SPDX-License-Identifier: GPL-2.0-only
/* A comparison for a terminal, for a pull request and for scripts. */
#pragma once

#include "profile/comparison.h"
#include "view/terminal.h"

struct difference_options {
	bool wants_all; /* rows and instructions */
	double limit; /* of the gate, in percent; below 0 for none */
};

bool gate_fails(const struct comparison *comparison, const struct difference_options *options);
/* These two give a sentence, to be freed. There must be a gate for the second. */
NEVER_NULL char *difference_summary(const struct comparison *comparison);
NEVER_NULL char *gate_summary(const struct comparison *comparison,
			      const struct difference_options *options);

void difference_print_text(const struct terminal *terminal, const struct comparison *comparison,
			   const struct difference_options *options);
void difference_print_markdown(FILE *stream, const struct comparison *comparison,
			       const struct difference_options *options);
void difference_print_json(FILE *stream, const struct comparison *comparison,
			   const struct difference_options *options);

/* The line of a row by srcline, and its text: the new profile's where it has that line. */
void difference_line(const struct comparison *comparison, const struct difference *row,
		     const char **label, const char **text);
