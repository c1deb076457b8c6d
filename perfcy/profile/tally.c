// SPDX-License-Identifier: GPL-2.0-only
#include "profile/tally.h"

#include "profile/sample_stack.h"
#include "profile/scope_log.h"

#define BATCH_FRAMES 256
/* As many as fit in a level-2 cache with room to spare. */
#define RECENT_CALLERS 8192

struct frame {
	uint64_t address;
	struct image *image;
};

/* A few thousand call sites make up nearly all frames. */
struct recent_caller {
	uint64_t address;
	struct period valid;
	uint32_t image : 31;
	uint32_t is_mapped : 1;
	uint32_t location;
};

struct named_frame {
	struct frame frame;
	struct period valid; /* of this frame and all outside it */
	uint32_t hash;
	bool is_below_root;
};

/* One event in one thread. Each stage keeps the callers that it saw last, outermost first. */
struct lane {
	struct period valid; /* of the image and the context */
	struct image *image;
	struct context context;
	uint32_t root;
	VECTOR(uint64_t) addresses;
	VECTOR(struct named_frame) named;
	VECTOR(uint32_t) nodes;
};

struct waiting_sample {
	uint32_t lane;
	uint32_t root;
	uint32_t kept; /* how many callers it shares with its lane's last one */
	uint32_t frames_end; /* of the others, and its own address last */
	uint32_t steps_end;
	uint64_t time;
	uint64_t weight;
	struct function *function;
};

/* From a node to its child. */
struct step {
	uint32_t location; /* NO_INDEX for a frame that is left out */
	uint32_t hash;
};

struct tally {
	struct resolver *resolver;
	struct profile *profile;
	const struct load_options *options;
	const struct speed_log *speeds;
	struct sample_stack *stack; /* NULL if callers are not wanted */
	struct recent_caller *recent_callers;
	struct pair_table lane_keys;
	VECTOR(struct lane) lanes;
	VECTOR(struct waiting_sample) samples;
	VECTOR(struct frame) frames;
	VECTOR(struct frame) cold_frames; /* those of them that are no recent callers */
	VECTOR(struct step) steps;
};

struct tally *tally_create(struct resolver *resolver, const struct load_options *options,
			   const struct speed_log *speeds)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));

	*tally = (struct tally){ resolver, resolver->profile, options, speeds };
	if (options->stacks == STACKS_NONE || !resolver->profile->was_recorded_with_stacks)
		return tally;
	tally->stack = sample_stack_create(resolver);
	tally->recent_callers = xcalloc(RECENT_CALLERS, sizeof(*tally->recent_callers));
	return tally;
}

static void prefetch_names(struct tally *tally)
{
	const struct stretches *stretches = &tally->resolver->stretches;

	VECTOR_FOR_EACH (frame, &tally->cold_frames)
		prefetch(stretches_list(stretches, frame->image, frame->address));
	VECTOR_FOR_EACH (frame, &tally->cold_frames)
		prefetch(stretches_at(stretches, frame->image, frame->address));
	tally->cold_frames.count = 0;
	if (tally->options->is_by_function)
		return;
	VECTOR_FOR_EACH (sample, &tally->samples) {
		const struct frame *own = &tally->frames.items[sample->frames_end - 1];
		const struct stretch *found = stretches_at(stretches, own->image, own->address);

		if (found)
			profile_prefetch_location(tally->profile, found->function_index,
						  own->address + found->shift);
	}
}

static struct named_frame innermost(const struct tally *tally, const struct waiting_sample *sample)
{
	const struct lane *lane = &tally->lanes.items[sample->lane];

	if (lane->named.count)
		return *VECTOR_LAST(&lane->named);
	return (struct named_frame){
		.valid = ALL_TIME, .hash = tally->profile->node_table.hashes.items[sample->root]
	};
}

static inline uint32_t add_step(struct tally *tally, uint32_t hash, uint32_t location)
{
	if (location != NO_INDEX) {
		hash = path_hash(hash, location);
		node_table_prefetch(&tally->profile->node_table, hash);
	}
	VECTOR_PUSH(&tally->steps, (struct step){ location, hash });
	return hash;
}

static inline struct recent_caller *recent_caller_at(const struct tally *tally, struct frame frame)
{
	return &tally->recent_callers[hash_pair(frame.address, frame.image->index) %
				      RECENT_CALLERS];
}

static struct recent_caller find_caller(struct tally *tally, struct frame frame, uint64_t time)
{
	const struct stretch *found =
		resolver_find(tally->resolver, frame.image, frame.address, time);

	return (struct recent_caller){
		frame.address, found->valid, frame.image->index, found->is_mapped,
		tally->options->stacks == STACKS_BY_ADDRESS ?
			resolver_location(tally->resolver, found, frame.address) :
			found->entry
	};
}

/* Turns *named from the frame's caller into the frame. */
static inline void name_caller(struct tally *tally, struct named_frame *named, struct frame frame,
			       uint64_t time)
{
	struct recent_caller *caller = recent_caller_at(tally, frame);

	if (caller->address != frame.address || caller->image != frame.image->index ||
	    !period_holds(caller->valid, time))
		*caller = find_caller(tally, frame, time);
	named->frame = frame;
	period_narrow(&named->valid, caller->valid);
	/* A walk by frame pointer ends in junk where it meets code that keeps none. */
	named->is_below_root |= caller->is_mapped && tally->options->stacks != STACKS_NAMED;
	named->hash =
		add_step(tally, named->hash, named->is_below_root ? caller->location : NO_INDEX);
}

static struct function *name_own_address(struct tally *tally, struct frame frame, uint32_t hash,
					 uint64_t time)
{
	const struct stretch *found =
		resolver_find(tally->resolver, frame.image, frame.address, time);
	uint32_t location = tally->options->is_by_function ?
				    found->entry :
				    resolver_location(tally->resolver, found, frame.address);

	add_step(tally, hash, location);
	prefetch(&tally->profile->locations.items[location].raw_samples);
	prefetch(&found->function->speed);
	return found->function;
}

static void name_sample(struct tally *tally, struct waiting_sample *sample,
			const struct frame *frames)
{
	struct lane *lane = &tally->lanes.items[sample->lane];
	const struct frame *own = &tally->frames.items[sample->frames_end - 1];
	uint32_t same_addresses = sample->kept;

	/* The same address may by now be other code. */
	while (sample->kept &&
	       !period_holds(lane->named.items[sample->kept - 1].valid, sample->time))
		sample->kept--;
	lane->named.count = sample->kept;
	struct named_frame named = innermost(tally, sample);

	while (lane->named.count < same_addresses || frames < own) {
		name_caller(tally, &named,
			    lane->named.count < same_addresses ?
				    lane->named.items[lane->named.count].frame :
				    *frames++,
			    sample->time);
		VECTOR_PUSH(&lane->named, named);
	}
	sample->function = name_own_address(tally, *own, named.hash, sample->time);
	sample->steps_end = tally->steps.count;
}

static void count_sample(struct tally *tally, const struct waiting_sample *sample,
			 const struct step *step)
{
	struct lane *lane = &tally->lanes.items[sample->lane];
	uint32_t node = sample->kept ? lane->nodes.items[sample->kept - 1] : sample->root;

	for (lane->nodes.count = sample->kept; step < tally->steps.items + sample->steps_end;
	     step++) {
		if (step->location != NO_INDEX)
			node = profile_hashed_child(tally->profile, node, step->location,
						    step->hash);
		VECTOR_PUSH(&lane->nodes, node);
	}
	profile_add_weight(tally->profile, node, sample->weight, 1);
	if (!tally->speeds->slot_length)
		return;
	double speed = speed_log_at(tally->speeds, sample->time);

	mean_add(&tally->profile->speed, speed, 1);
	mean_add(&sample->function->speed, speed, 1);
}

static void count_batch(struct tally *tally)
{
	const struct profile *profile = tally->profile;
	uint32_t first = 0;

	prefetch_names(tally);
	VECTOR_FOR_EACH (sample, &tally->samples) {
		name_sample(tally, sample, tally->frames.items + first);
		first = sample->frames_end;
	}
	VECTOR_FOR_EACH (step, &tally->steps) {
		if (step->location == NO_INDEX)
			continue;
		const struct node *node =
			&profile->nodes.items[node_table_guess(&profile->node_table, step->hash)];

		prefetch(node);
		prefetch(node + 2);
	}
	first = 0;
	VECTOR_FOR_EACH (sample, &tally->samples) {
		count_sample(tally, sample, tally->steps.items + first);
		first = sample->steps_end;
	}
	tally->samples.count = tally->frames.count = tally->steps.count = 0;
}

static struct lane *lane_for(struct tally *tally, const struct sample *sample, uint32_t event)
{
	struct processes *processes = tally->resolver->processes;
	uint32_t index = pair_table_intern(&tally->lane_keys,
					   (uint64_t)sample->pid << 32 | sample->tid, event);

	if (index == tally->lanes.count)
		VECTOR_PUSH(&tally->lanes,
			    (struct lane){ .context = { event, sample->pid, sample->tid } });
	struct lane *lane = &tally->lanes.items[index];
	struct scope_log *scopes = tally->profile->scopes;
	const struct scope *scope =
		scopes ? scope_log_find(scopes, sample->tid, sample->time) : NULL;

	if (period_holds(lane->valid, sample->time) && scope == lane->context.scope)
		return lane;
	lane->valid = ALL_TIME;
	lane->image = processes_image(processes, sample->pid, sample->time, &lane->valid);
	lane->context.comm =
		processes_comm(processes, sample->pid, sample->tid, sample->time, &lane->valid);
	lane->context.scope = scope;
	lane->root = profile_root(tally->profile, lane->context);
	lane->addresses.count = 0;
	return lane;
}

static inline void add_frame(struct tally *tally, struct frame frame, bool is_cold)
{
	VECTOR_PUSH(&tally->frames, frame);
	if (!is_cold)
		return;
	VECTOR_PUSH(&tally->cold_frames, frame);
	stretches_prefetch(&tally->resolver->stretches, frame.image, frame.address);
}

/* Gives how many it did not add, because the lane's last sample had them too. */
static size_t add_callers(struct tally *tally, struct lane *lane)
{
	const struct sample_stack *stack = tally->stack;
	struct image *kernel = tally->resolver->processes->kernel;
	size_t kept = sample_stack_shared(stack, lane->addresses.items, lane->addresses.count);

	lane->addresses.count = kept;
	for (size_t at = stack->count - kept; at-- > 0;) {
		struct frame frame = { stack->addresses[at],
				       at < stack->kernel_count ? kernel : lane->image };

		VECTOR_PUSH(&lane->addresses, frame.address);
		add_frame(tally, frame, recent_caller_at(tally, frame)->address != frame.address);
	}
	return kept;
}

void tally_add(struct tally *tally, const struct sample *sample, uint32_t event, uint64_t weight,
	       bool is_again)
{
	struct lane *lane = lane_for(tally, sample, event);

	if (tally->stack && !is_again) {
		sample_stack_read(tally->stack, sample, lane->image);
		tally->profile->cut_stacks += tally->stack->is_cut;
	}
	size_t kept = tally->stack ? add_callers(tally, lane) : 0;
	struct image *image = sample_image(tally->resolver->processes, sample, lane->image);

	add_frame(tally, (struct frame){ sample->ip, image }, true);
	VECTOR_PUSH(&tally->samples,
		    (struct waiting_sample){ lane - tally->lanes.items, lane->root, kept,
					     tally->frames.count, 0, sample->time, weight });
	if (tally->frames.count >= BATCH_FRAMES)
		count_batch(tally);
}

void tally_destroy(struct tally *tally)
{
	count_batch(tally);
	sample_stack_destroy_at(&tally->stack);
	VECTOR_FOR_EACH (lane, &tally->lanes) {
		VECTOR_DEINIT(&lane->addresses);
		VECTOR_DEINIT(&lane->named);
		VECTOR_DEINIT(&lane->nodes);
	}
	VECTOR_DEINIT(&tally->lanes);
	free(tally->recent_callers);
	pair_table_deinit(&tally->lane_keys);
	VECTOR_DEINIT(&tally->samples);
	VECTOR_DEINIT(&tally->frames);
	VECTOR_DEINIT(&tally->cold_frames);
	VECTOR_DEINIT(&tally->steps);
	free(tally);
}
