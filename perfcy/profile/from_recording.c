// SPDX-License-Identifier: GPL-2.0-only
#include "profile/from_recording.h"

#include "base/phase.h"
#include "perfdata/stream.h"
#include "profile/sample_stack.h"
#include "profile/scope_log.h"
#include "record/event_name.h"
#include "record/speed_log.h"

#include <inttypes.h>

#define SAMPLES_BETWEEN_PROGRESS 1024

/* One event in one thread, and what its last sample was, which the next one is much like. */
struct lane {
	struct period valid; /* of the image and the context */
	struct image *image;
	struct context context;
	uint32_t root;
	VECTOR(struct known_frame {
		uint64_t address;
		uint32_t node;
		struct period valid; /* of this frame and all outside it */
	})
	frames; /* outermost first */
};

struct counting {
	struct profile *profile;
	struct resolver *resolver;
	const struct load_options *options;
	struct period range;
	struct sample_stack *stack;
	struct pair_table lane_keys;
	VECTOR(struct lane) lanes;
	struct pair_table counter_ids;
	VECTOR(uint64_t) counter_values;
	uint64_t damaged;
	struct speed_log speeds;
};

static struct event describe_event(const struct perf_event_attr *attr, const char *name)
{
	bool is_software = attr->type == PERF_TYPE_SOFTWARE;
	bool is_time = attr_counts_time(attr);
	bool is_exact = attr->precise_ip || attr->type == PERF_TYPE_TRACEPOINT ||
			attr->type == PERF_TYPE_BREAKPOINT || (is_software && !is_time);

	return (struct event){
		name,
		.is_time = is_time,
		.is_cycles = attr_counts_cycles(attr),
		.has_skid = !is_exact,
	};
}

static void describe(struct profile *profile, const struct header *header)
{
	const char *machine = header_machine(header);
	const char *cpu_id = header_cpu_id(header);

	profile->architecture = machine ? architecture_from_name(machine) : architecture_of_host();
	profile->cpu_id = cpu_id ? profile_text(profile, cpu_id) : NULL;
	if (!span_to_u64(span_of(notes_get(&header->notes, NOTE_HERTZ) ?: ""), 10, &profile->hertz))
		profile->hertz = 0;
	VECTOR_FOR_EACH (event, &header->events) {
		AUTO_FREE char *name = event_name_in_recording(&event->attr, cpu_id, event->name);

		profile_add_event(profile, describe_event(&event->attr, name));
		if (event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
			profile->was_recorded_with_stacks = true;
	}
}

static void read_scopes(struct profile *profile)
{
	CLEANUP(path_list_deinit) struct path_list files = { 0 };

	profile->scopes = scope_log_create();
	if (profile->folder.path)
		path_list_read(&files, profile->folder.path, "");
	VECTOR_FOR_EACH (path, &files.paths)
		if (scope_log_is_named(path_basename(*path)))
			warnings_absorb(&profile->warnings,
					scope_log_add(profile->scopes, *path, &profile->warnings));
}

static void note_time(struct period *times, uint64_t time)
{
	times->from = MIN(times->from, time);
	times->until = MAX(times->until, time);
}

static struct period sample_times(const struct recording *recording)
{
	CLEANUP(stream_deinit) struct stream stream = { 0 };
	struct period times = { UINT64_MAX, 0 };
	struct record record;
	struct sample sample;

	stream_init(&stream, recording, NULL);
	while (stream_next(&stream, &record))
		if (record.type == PERF_RECORD_SAMPLE &&
		    sample_parse(&recording->header, &record, &sample))
			note_time(&times, sample.time);
	return times;
}

static uint64_t to_time(double nanoseconds)
{
	return nanoseconds >= 0x1p63 ? UINT64_MAX : (uint64_t)nanoseconds;
}

static struct period wanted_range(const struct recording *recording, const struct time_range *range)
{
	if (!range->is_set)
		return ALL_TIME;
	if (!range->is_share)
		return (struct period){ to_time(range->from), to_time(range->until + 1) };
	struct period all = sample_times(recording);
	double length = all.until < all.from ? 0 : (double)(all.until - all.from) + 1;

	return (struct period){ all.from + to_time(length * range->from),
				all.from + to_time(length * range->until) };
}

static struct lane *lane_for(struct counting *counting, const struct sample *sample, uint32_t event)
{
	struct processes *processes = counting->resolver->processes;
	uint32_t index = pair_table_intern(&counting->lane_keys,
					   (uint64_t)sample->pid << 32 | sample->tid, event);

	if (index == counting->lanes.count)
		VECTOR_PUSH(&counting->lanes,
			    (struct lane){ .context = { event, sample->pid, sample->tid } });
	struct lane *lane = &counting->lanes.items[index];
	struct scope_log *scopes = counting->profile->scopes;
	const struct scope *scope =
		scopes ? scope_log_find(scopes, sample->tid, sample->time) : NULL;

	if (period_holds(lane->valid, sample->time) && scope == lane->context.scope)
		return lane;
	lane->valid = ALL_TIME;
	lane->image = processes_image(processes, sample->pid, sample->time, &lane->valid);
	lane->context.comm =
		processes_comm(processes, sample->pid, sample->tid, sample->time, &lane->valid);
	lane->context.scope = scope;
	lane->root = profile_root(counting->profile, lane->context);
	lane->frames.count = 0;
	return lane;
}

static void add_frame(struct counting *counting, struct lane *lane, size_t position, uint64_t time)
{
	const struct sample_stack *stack = counting->stack;
	struct resolver *resolver = counting->resolver;
	struct known_frame frame = lane->frames.count ?
					   *VECTOR_LAST(&lane->frames) :
					   (struct known_frame){ 0, lane->root, ALL_TIME };
	struct image *image =
		position < stack->kernel_count ? resolver->processes->kernel : lane->image;

	frame.address = stack->addresses[position];
	const struct resolved_address *found = resolver_find(resolver, image, frame.address, time);
	bool is_by_function = counting->options->stacks == STACKS_BY_FUNCTION;

	period_narrow(&frame.valid, found->valid);
	/* A walk by frame pointer ends in junk where it meets code that keeps none. */
	if (counting->options->stacks != STACKS_NAMED &&
	    (found->is_mapped || frame.node != lane->root))
		frame.node = profile_child(counting->profile, frame.node,
					   is_by_function ? found->entry : found->location);
	VECTOR_PUSH(&lane->frames, frame);
}

/* The node of the sample's innermost caller. */
static uint32_t find_callers(struct counting *counting, struct lane *lane,
			     const struct sample *sample)
{
	const struct sample_stack *stack = counting->stack;
	const struct known_frame *frames = lane->frames.items;
	size_t most = MIN(stack->count, lane->frames.count);
	size_t same = 0;

	while (same < most && frames[same].address == stack->addresses[stack->count - 1 - same])
		same++;
	while (same && !period_holds(frames[same - 1].valid, sample->time))
		same--;
	lane->frames.count = same;
	for (size_t position = stack->count - same; position-- > 0;)
		add_frame(counting, lane, position, sample->time);
	return lane->frames.count ? VECTOR_LAST(&lane->frames)->node : lane->root;
}

static void add_weight(struct counting *counting, const struct sample *sample,
		       const struct recorded_event *event, uint64_t weight, bool is_first)
{
	struct resolver *resolver = counting->resolver;
	struct profile *profile = counting->profile;
	struct lane *lane =
		lane_for(counting, sample, event - resolver->recording->header.events.items);
	uint32_t parent = lane->root;

	if (counting->stack && is_first) {
		sample_stack_read(counting->stack, sample, lane->image);
		profile->cut_stacks += counting->stack->is_cut;
	}
	if (counting->stack)
		parent = find_callers(counting, lane, sample);
	struct image *image = sample_image(resolver->processes, sample, lane->image);
	uint32_t location = resolver_find(resolver, image, sample->ip, sample->time)->location;

	profile_add_weight(profile, profile_child(profile, parent, location), weight, 1);
	if (!counting->speeds.slot_length)
		return;
	double speed = speed_log_at(&counting->speeds, sample->time);

	mean_add(&profile->speed, speed, 1);
	mean_add(&profile->locations.items[location].function->speed, speed, 1);
}

/* A group that its leader samples carries each member's running count. */
static void add_counters(struct counting *counting, const struct sample *sample, bool is_wanted)
{
	const struct header *header = &counting->resolver->recording->header;
	bool is_first = true;

	for (size_t i = 0; i < sample->counter_count; i++) {
		uint64_t id;
		uint64_t value;

		sample_counter(sample, i, &id, &value);
		const struct recorded_event *event = header_event_for_id(header, id);

		if (!event)
			continue;
		uint32_t index = pair_table_intern(&counting->counter_ids, id,
						   event->attr.inherit ? sample->tid : 0);

		if (index == counting->counter_values.count)
			VECTOR_PUSH(&counting->counter_values, 0);
		uint64_t before = counting->counter_values.items[index];

		counting->counter_values.items[index] = value;
		if (is_wanted && value > before) {
			add_weight(counting, sample, event, value - before, is_first);
			is_first = false;
		}
	}
}

static void add_sample(struct counting *counting, const struct record *record)
{
	struct profile *profile = counting->profile;
	struct sample sample;

	if (!sample_parse(&counting->resolver->recording->header, record, &sample)) {
		counting->damaged++;
		return;
	}
	sample.time = MIN(sample.time, UINT64_MAX - 1);
	bool is_wanted = period_holds(counting->range, sample.time);

	if (sample.counter_count)
		add_counters(counting, &sample, is_wanted);
	else if (is_wanted)
		add_weight(counting, &sample, sample.event, sample.period, true);
	if (is_wanted) {
		profile->samples++;
		note_time(&profile->times, sample.time);
	}
}

static void count_samples(struct counting *counting)
{
	CLEANUP(stream_deinit) struct stream stream = { 0 };
	const struct recording *recording = counting->resolver->recording;
	struct record record;

	stream_init(&stream, recording, NULL);
	for (size_t seen = 0; stream_next(&stream, &record); seen++) {
		if (record.type == PERF_RECORD_SAMPLE)
			add_sample(counting, &record);
		if (seen % SAMPLES_BETWEEN_PROGRESS == 0 && counting->options->progress)
			counting->options->progress((double)cursor_offset(&stream.file) /
						    recording->file.size);
	}
}

static void warn(const struct counting *counting)
{
	const struct processes *processes = counting->resolver->processes;
	struct profile *profile = counting->profile;

	if (counting->damaged)
		warnings_add(&profile->warnings,
			     "%" PRIu64 " sample%s damaged or of no known event, and left out",
			     counting->damaged, counting->damaged == 1 ? " is" : "s are");
	if (processes->lost)
		warnings_add(
			&profile->warnings,
			"%" PRIu64
			" sample%s lost (%.1f%%) because the recorder fell behind; lower -F or raise -m",
			processes->lost, processes->lost == 1 ? " was" : "s were",
			100.0 * processes->lost / ((double)processes->lost + profile->samples));
	if (processes->throttles)
		warnings_add(&profile->warnings,
			     "the kernel held sampling back %" PRIu64
			     " time%s because the rate was too high; lower -F",
			     processes->throttles, plural(processes->throttles));
}

static bool needs_unwinding(const struct resolver *resolver, const struct load_options *options)
{
	VECTOR_FOR_EACH (event, &resolver->recording->header.events)
		if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
			return options->stacks != STACKS_NONE;
	return false;
}

void profile_from_recording(struct resolver *resolver, const struct load_options *options)
{
	PHASE("count samples");
	struct profile *profile = resolver->profile;
	struct counting counting = { profile, resolver, options,
				     wanted_range(resolver->recording, &options->range) };

	/* Unwinding needs the very addresses. */
	resolver->is_by_function = options->is_by_function && !needs_unwinding(resolver, options);
	/* A kernel that could not be named anyway must still count as unresolved. */
	resolver->lumps_kernel = options->lumps_kernel && resolver->origin == MADE_HERE &&
				 resolver->processes->kernel_text;
	describe(profile, &resolver->recording->header);
	profile->lost = resolver->processes->lost;
	profile->times = (struct period){ UINT64_MAX, 0 };
	speed_log_read(&counting.speeds, &resolver->recording->header.notes);
	profile->speed_error = counting.speeds.error;
	if (options->wants_scopes)
		read_scopes(profile);
	if (options->stacks != STACKS_NONE && profile->was_recorded_with_stacks)
		counting.stack = sample_stack_create(resolver);
	count_samples(&counting);
	if (!profile->samples)
		profile->times.from = 0;
	phase_count("samples", profile->samples);
	warn(&counting);
	sample_stack_destroy_at(&counting.stack);
	VECTOR_FOR_EACH (lane, &counting.lanes)
		VECTOR_DEINIT(&lane->frames);
	VECTOR_DEINIT(&counting.lanes);
	pair_table_deinit(&counting.lane_keys);
	pair_table_deinit(&counting.counter_ids);
	VECTOR_DEINIT(&counting.counter_values);
}
