// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/finishing.h"

#include "cmd/messages.h"
#include "view/summary.h"
#include "view/terminal.h"

struct error *finish_and_summarise(struct finish_options *options, bool is_quiet)
{
	struct finished finished;

	options->progress = progress_show;
	struct error *error = finish_recording(options, &finished);

	progress_hide();
	say_warnings(&finished.profile->warnings);
	if (!error && !is_quiet)
		summary_print(stderr, options->output ?: options->input, &finished);
	profile_destroy(finished.profile);
	return error;
}
