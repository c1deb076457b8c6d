// SPDX-License-Identifier: GPL-2.0-only
#include "finish/finish.h"

#include "base/phase.h"
#include "finish/gather.h"
#include "finish/rewrite.h"
#include "profile/corrections.h"
#include "profile/from_recording.h"
#include "profile/function_code.h"

struct finishing {
	const struct finish_options *options;
	const char *output;
	struct profile *profile;
	struct recording recording;
	struct processes processes;
	struct resolver resolver;
	struct jit_objects objects;
};

static void finishing_deinit(struct finishing *finishing)
{
	jit_objects_deinit(&finishing->objects);
	resolver_deinit(&finishing->resolver);
	processes_deinit(&finishing->processes);
	recording_deinit(&finishing->recording);
}

static bool is_same_file(const struct recording *recording, const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_dev == recording->file.status.st_dev &&
	       status.st_ino == recording->file.status.st_ino;
}

static struct error *gather(struct finishing *finishing)
{
	PHASE("gather JIT files");
	CLEANUP(jit_folder_deinit) struct jit_folder source = { 0 };
	struct notes *notes = &finishing->recording.header.notes;
	struct jit_folder *folder = &finishing->profile->folder;
	const char *name = notes_get(notes, NOTE_FOLDER);

	jit_folder_init(&source, finishing->options->input, name);
	if (finishing->processes.is_finished && !source.path)
		return error_new(
			"the JIT files of %s are gone: its .jit folder, with %s in it, must be beside it",
			finishing->options->input, name ?: "its files");
	jit_folder_init(folder, finishing->options->input, name);
	/* Each recording has a folder of its own, so that removing one never harms another. */
	if (!source.path || !is_same_file(&finishing->recording, finishing->output)) {
		AUTO_FREE char *new_name = jit_folder_new_name();

		TRY(jit_folder_create(folder, finishing->output, new_name));
		notes_set(notes, NOTE_FOLDER, new_name);
	}
	return gather_jit_files(&(struct gathering){
		.from = &source,
		.to = folder,
		.processes = &finishing->processes,
		.launch = finishing->options->launch,
		.wants_maps = !finishing->processes.is_finished,
		.warnings = &finishing->profile->warnings,
	});
}

static bool is_jit_function(const struct function *function, void *context)
{
	return function->jit;
}

static struct error *decide_on_estimates(const struct finishing *finishing, bool *wants_estimates)
{
	const struct header *header = &finishing->recording.header;
	struct profile *profile = finishing->profile;
	uint64_t types = 0;

	*wants_estimates = notes_get(&header->notes, NOTE_ESTIMATES);
	if (!*wants_estimates && !finishing->options->wants_block_cycles)
		return NULL;
	VECTOR_FOR_EACH (event, &header->events)
		types |= event->attr.sample_type;
	if (!*wants_estimates && types & PERF_SAMPLE_BRANCH_STACK) {
		warnings_add(&profile->warnings,
			     "%s has branch stacks from the hardware, so no estimates were added",
			     profile->path);
		return NULL;
	}
	if (types & PERF_SAMPLE_STACK_USER)
		return error_new(
			"-b is of no use on %s: perf ignores branch stacks beside the stack copies of '--call-graph dwarf'; record with -g",
			profile->path);
	if (!profile_table(profile))
		return error_new("cannot estimate cycles for %s: %s", profile->path,
				 profile->table_notices.texts.count ?
					 profile->table_notices.texts.items[0] :
					 "only x86-64 and arm64 code can be costed");
	*wants_estimates = true;
	return NULL;
}

static struct error *read_input(struct finishing *finishing)
{
	const struct finish_options *options = finishing->options;
	struct profile *profile = finishing->profile;
	struct load_options load = { STACKS_NAMED, .progress = options->progress };

	if (options->cpu)
		TRY(cost_table_open(options->cpu, &profile->table_notices, &profile->table));
	TRY(recording_open(&finishing->recording, options->input, &profile->warnings));
	processes_init(&finishing->processes, &finishing->recording, &profile->warnings);
	TRY(gather(finishing));
	/* Callers matter only if some may be JIT code. */
	if (!jit_folder_has_files(&profile->folder))
		load.stacks = STACKS_NONE;
	/* Only the estimates need the kernel's functions: to have perf annotate list each. */
	load.lumps_kernel = !options->wants_block_cycles &&
			    !notes_get(&finishing->recording.header.notes, NOTE_ESTIMATES);
	resolver_init(&finishing->resolver, profile, &finishing->recording, &finishing->processes);
	profile_from_recording(&finishing->resolver, &load);
	return profile_check_table(profile);
}

static struct error *finish(struct finishing *finishing, struct finished *finished)
{
	struct profile *profile = finishing->profile;

	TRY(read_input(finishing));
	TRY(decide_on_estimates(finishing, &finished->has_estimates));
	profile_correct_skid(profile, is_jit_function, NULL);
	TRY(jit_objects_write(&finishing->objects, profile));
	finished->jit_functions = finishing->objects.function_count;
	if (!finishing->options->is_fresh || finished->jit_functions || finished->has_estimates)
		TRY(rewrite_recording(&(struct rewriting){
			.recording = &finishing->recording,
			.resolver = &finishing->resolver,
			.objects = &finishing->objects,
			.wants_estimates = finished->has_estimates,
			.path = finishing->output,
			.is_in_place = is_same_file(&finishing->recording, finishing->output),
		}));
	profile_warn_about_costs(profile);
	return NULL;
}

struct error *finish_recording(const struct finish_options *options, struct finished *finished)
{
	PHASE("finish");
	CLEANUP(finishing_deinit)
	struct finishing finishing = { options, options->output ?: options->input,
				       profile_create(options->input) };

	*finished = (struct finished){ finishing.profile };
	struct error *error = finish(&finishing, finished);

	jit_folder_prune(&finishing.profile->folder);
	return error;
}
