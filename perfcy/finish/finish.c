// SPDX-License-Identifier: GPL-2.0-only
#include "finish/finish.h"

#include "base/phase.h"
#include "code/kernel.h"
#include "code/perf_cache.h"
#include "finish/gather.h"
#include "finish/rewrite.h"
#include "finish/snapshots.h"
#include "profile/from_recording.h"
#include "profile/function_code.h"
#include "profile/load.h"
#include "record/live_file.h"
#include "record/rotation.h"

#include <unistd.h>

/* It takes some 50 ms, which would be most of a short run. */
#define KERNEL_SAMPLES_WORTH_CACHING 50

struct finishing {
	const struct finish_options *options;
	const char *output;
	struct profile *profile;
	struct recording recording;
	struct processes processes;
	struct resolver resolver;
	struct jit_objects objects;
	bool is_in_place;
	bool has_new_folder;
};

static void finishing_deinit(struct finishing *finishing)
{
	jit_objects_deinit(&finishing->objects);
	resolver_deinit(&finishing->resolver);
	processes_deinit(&finishing->processes);
	recording_deinit(&finishing->recording);
}

static struct error *check_in_place(const struct finishing *finishing,
				    const struct jit_folder *source)
{
	const struct profile *profile = finishing->profile;

	if (profile->archive)
		return error_usage("%s is an archive, which stays as it is; give -o FILE",
				   profile->path);
	if (finishing->options->is_fresh)
		return NULL;
	if (is_being_recorded(profile->path) ||
	    (finishing->recording.is_unfinished && finishing->recording.is_cut &&
	     is_open_for_writing(profile->path)))
		return error_new(
			"%s is still being recorded, and finishing it in place would lose the rest; wait, or give -o FILE",
			profile->path);
	if (geteuid() == 0 && profile->author != 0)
		return error_new("%s belongs to user %u, so root leaves it as it is; give -o FILE",
				 profile->path, profile->author);
	if (source->path && !jit_folder_is_own(source))
		return error_new(
			"%s is not in a folder of your own, so it is left as it is; give -o FILE",
			source->path);
	return NULL;
}

static struct error *gather(struct finishing *finishing)
{
	PHASE("gather JIT files");
	struct profile *profile = finishing->profile;
	struct jit_folder *folder = &profile->folder;
	CLEANUP(jit_folder_deinit) struct jit_folder source = *folder;
	struct notes *notes = &finishing->recording.header.notes;
	const char *name = notes_get(notes, NOTE_FOLDER);

	*folder = (struct jit_folder){ 0 };
	if (!profile->archive)
		jit_folder_init(&source, profile->path, name);
	if (finishing->processes.is_finished && !source.path)
		return error_new(
			"the JIT files of %s are gone: its .jit folder, with %s in it, must be beside it",
			profile->path, name ?: "its files");
	if (finishing->is_in_place)
		TRY(check_in_place(finishing, &source));
	jit_folder_init(folder, profile->path, name);
	folder->is_sealed = source.is_sealed;
	/* Each recording has a folder of its own, so that removing one never harms another. */
	if (!source.path || !finishing->is_in_place) {
		AUTO_FREE char *new_name = jit_folder_new_name();

		free(TAKE(folder->path));
		TRY(jit_folder_create(folder, finishing->output, new_name));
		notes_set(notes, NOTE_FOLDER, new_name);
		finishing->has_new_folder = true;
	}
	return gather_jit_files(&(struct gathering){
		.from = &source,
		.to = folder,
		.processes = &finishing->processes,
		.launch = finishing->options->launch,
		.keeper = finishing->options->keeper,
		.wants_maps = !finishing->processes.is_finished,
		.warnings = &profile->warnings,
	});
}

/* Writing it again would lose the only sign of when a recording of perf's was made. */
static void note_when_written(struct finishing *finishing)
{
	notes_set_number(&finishing->recording.header.notes, NOTE_WRITTEN,
			 finishing->processes.wall_end);
}

/* So that the recording outlives the next build. */
static void cache_binaries(struct profile *profile)
{
	VECTOR_FOR_EACH (object, &profile->objects) {
		const struct binary *binary = (*object)->binary;

		if (binary && strcmp(binary_path(binary), (*object)->path) == 0 &&
		    warnings_absorb(&profile->warnings,
				    error_wrap(perf_cache_add(binary),
					       "no copy of %s is kept in case it is rebuilt",
					       (*object)->name)))
			return;
	}
}

/* So that it outlives the next kernel, and reports need not wait for this one to list them. */
static void cache_kernel_symbols(struct profile *profile)
{
	uint64_t samples = 0;

	VECTOR_FOR_EACH (function, &profile->functions)
		if ((*function)->object->kind == OBJECT_KERNEL)
			samples += function_raw_samples(profile, *function);
	if (samples >= KERNEL_SAMPLES_WORTH_CACHING)
		warnings_absorb(&profile->warnings,
				error_wrap(kernel_cache_symbols(),
					   "no copy of the kernel's symbols is kept"));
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
	CLEANUP(input_file_deinit) struct input_file file = { 0 };
	struct load_options load = { STACKS_NAMED, .progress = options->progress };

	if (options->cpu)
		TRY(cost_table_open(options->cpu, &profile->table_notices, &profile->table));
	TRY(profile_open_input(profile, &file));
	TRY(recording_init(&finishing->recording, options->input, &file, &profile->warnings));
	processes_init(&finishing->processes, &finishing->recording, &profile->warnings);
	note_when_written(finishing);
	TRY(gather(finishing));
	/* Callers matter only if some may be JIT code, or in a binary that must be copied. */
	if (!jit_folder_has_files(&profile->folder) &&
	    !(options->held && held_binaries_need_copies(options->held)))
		load.stacks = STACKS_NONE;
	/* Only the estimates need the kernel's functions: to have perf annotate list each. */
	load.lumps_kernel = !options->wants_block_cycles &&
			    !notes_get(&finishing->recording.header.notes, NOTE_ESTIMATES);
	resolver_init(&finishing->resolver, profile, &finishing->recording, &finishing->processes);
	finishing->resolver.jit.has_gathered = true;
	finishing->resolver.binaries.makes_copies = true;
	finishing->resolver.binaries.held = options->held;
	profile_from_recording(&finishing->resolver, &load);
	if (finishing->is_in_place && finishing->processes.is_finished &&
	    finishing->resolver.jit.has_lost_a_dump)
		return error_new(
			"%s has lost a jitdump, and finishing it in place would lose that code for stock perf too; give -o FILE",
			options->input);
	snapshot_sources(profile, options->keeper);
	if (options->is_fresh && !options->leaves_cache_alone) {
		cache_binaries(profile);
		cache_kernel_symbols(profile);
	}
	return profile_check_table(profile);
}

static struct error *finish(struct finishing *finishing, struct finished *finished)
{
	struct profile *profile = finishing->profile;

	TRY(read_input(finishing));
	TRY(decide_on_estimates(finishing, &finished->has_estimates));
	TRY(jit_objects_write(&finishing->objects, profile));
	finished->jit_functions = finishing->objects.function_count;
	if (!finishing->options->is_fresh || finished->jit_functions || finished->has_estimates ||
	    finishing->resolver.binaries.has_new_paths)
		TRY(rewrite_recording(&(struct rewriting){
			.recording = &finishing->recording,
			.resolver = &finishing->resolver,
			.objects = &finishing->objects,
			.wants_estimates = finished->has_estimates,
			.path = finishing->output,
			.is_in_place = finishing->is_in_place,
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
	AUTO_FREE char *replaced = own_folder_name(finishing.output);
	struct jit_folder *folder = &finishing.profile->folder;

	*finished = (struct finished){ finishing.profile };
	finishing.is_in_place = path_is_same_file(options->input, finishing.output);
	struct error *error = finish(&finishing, finished);

	/* What a new folder holds are copies, unless the recorder's command made it. */
	if (error && finishing.has_new_folder && !options->is_fresh)
		remove_tree(folder->path);
	if (!error && !finishing.is_in_place)
		remove_unused_folder(finishing.output, replaced);
	if (finishing.has_new_folder || options->is_fresh || !error)
		jit_folder_prune(folder);
	return error;
}
