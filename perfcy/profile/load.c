// SPDX-License-Identifier: GPL-2.0-only
#include "profile/load.h"

#include "count/callgrind_reader.h"
#include "profile/from_callgrind.h"
#include "profile/from_recording.h"
#include "profile/function_code.h"

static struct error *load_recording(struct profile *profile, struct input_file *file,
				    const struct load_options *options)
{
	CLEANUP(recording_deinit) struct recording recording = { 0 };
	CLEANUP(processes_deinit) struct processes processes = { 0 };
	CLEANUP(resolver_deinit) struct resolver resolver = { 0 };

	TRY(recording_init(&recording, profile->path, file, &profile->warnings));
	jit_folder_init(&profile->folder, profile->path,
			notes_get(&recording.header.notes, NOTE_FOLDER));
	processes_init(&processes, &recording, &profile->warnings);
	resolver_init(&resolver, profile, &recording, &processes);
	profile_from_recording(&resolver, options);
	return NULL;
}

struct error *profile_load(const char *path, const struct load_options *options,
			   struct profile **profile)
{
	CLEANUP(profile_destroy_at) struct profile *loaded = profile_create(path);
	CLEANUP(input_file_deinit) struct input_file file = { 0 };

	if (options->cpu)
		TRY(cost_table_open(options->cpu, &loaded->table_notices, &loaded->table));
	TRY(input_file_open(&file, path));
	if (callgrind_is_format(file.data, file.size))
		TRY(profile_from_callgrind(loaded, &file, options));
	else
		TRY(load_recording(loaded, &file, options));
	TRY(profile_check_table(loaded));
	*profile = TAKE(loaded);
	return NULL;
}
