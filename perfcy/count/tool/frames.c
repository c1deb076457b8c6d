// SPDX-License-Identifier: GPL-2.0-only
#include "count/tool/frames.h"

#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_threadstate.h>

#define FIRST_CAPACITY 256

struct thread *running;
static struct thread threads[COUNT_MOST_THREADS];
static Bool is_process_started, starts_collecting;

static void set_gate(void)
{
	region->gate = is_process_started && running->is_collecting;
}

void frames_init(Bool is_started, Bool threads_start_collecting)
{
	tl_assert(VG_N_THREADS <= COUNT_MOST_THREADS);
	is_process_started = is_started;
	starts_collecting = threads_start_collecting;
	for (UInt i = 0; i < COUNT_MOST_THREADS; i++)
		threads[i].shared = &region->threads[i];
	running = &threads[VG_INVALID_THREADID];
}

void frames_set_started(Bool is_started)
{
	is_process_started = is_started;
	set_gate();
}

void frames_toggle_collecting(void)
{
	running->is_collecting = !running->is_collecting;
	set_gate();
}

/* Threads change seldom beside calls, so functions know only the running one's frames. */
static void mark_functions(Bool are_open)
{
	for (UInt i = 0; i < running->shared->depth; i++)
		if (running->frames[i].link)
			running->frames[i].link->function->frame = are_open ? i : 0;
}

void frames_run_thread(ThreadId thread)
{
	frames_take_pending();
	if (running == &threads[thread])
		return;
	mark_functions(False);
	running = &threads[thread];
	region->running_thread = thread;
	mark_functions(True);
	set_gate();
}

static void grow(void)
{
	UInt capacity = running->capacity ? 2 * running->capacity : FIRST_CAPACITY;
	struct count_frame *frames = &region->frames[region->frame_count];

	if (capacity > COUNT_MOST_FRAMES - region->frame_count) {
		/* Giving up the inner calls keeps every instruction's own count right. */
		region->has_overflowed = True;
		while (running->shared->depth > running->capacity / 2)
			frames_pop();
		tl_assert2(running->capacity, "perfcy: too many calls are under way");
		return;
	}
	VG_(memcpy)(frames, running->frames, running->shared->depth * sizeof(*frames));
	running->shared->first_frame = region->frame_count;
	running->frames = frames;
	running->capacity = capacity;
	region->frame_count += capacity;
}

static inline struct count_frame *push(enum count_frame_kind kind, Addr top, Addr resume)
{
	if (UNLIKELY(running->shared->depth == running->capacity))
		grow();
	struct count_frame *frame = running->innermost = &running->frames[running->shared->depth++];

	frames_take_pending();
	frame->entry = running->shared->total;
	frame->kind = kind;
	frame->top = top;
	frame->resume = resume;
	return frame;
}

void frames_push_call(const struct link *link, enum count_frame_kind kind, Addr top, Addr resume)
{
	struct count_frame *frame = push(kind, top, resume);
	struct function *function = link->function;

	frame->link = link;
	frame->arc = link->arc;
	frame->previous = function->frame;
	frame->is_outermost = function->frame <= running->signal;
	function->frame = frames_innermost_index();
	if (UNLIKELY(function->is_chosen) && running->chosen_depth++ == 0)
		frames_toggle_collecting();
}

void frames_push_stack(enum count_frame_kind kind, Addr top, Addr left_at)
{
	struct count_frame *frame = push(kind, top, left_at);

	frame->link = NULL;
	frame->is_outermost = False;
	frame->previous = running->stack;
	frame->previous_signal = running->signal;
	running->stack = frames_innermost_index();
	if (kind == FRAME_SIGNAL)
		running->signal = running->stack;
}

void frames_pop(void)
{
	const struct count_frame *frame = running->innermost--;
	struct count_cost *total = &running->shared->total;

	running->shared->depth--;
	frames_take_pending();
	if (UNLIKELY(!frame->link)) {
		running->stack = frame->previous;
		running->signal = frame->previous_signal;
		if (frame->kind == FRAME_SIGNAL)
			*total = frame->entry;
		return;
	}
	if (frame->is_outermost) {
		struct count_cost *cost = &region->arcs[frame->arc].cost;

		cost->instructions += total->instructions - frame->entry.instructions;
		cost->cy += total->cy - frame->entry.cy;
	}
	frame->link->function->frame = frame->previous;
	if (UNLIKELY(frame->link->function->is_chosen) && --running->chosen_depth == 0)
		frames_toggle_collecting();
}

void frames_begin_thread(Addr stack_pointer)
{
	frames_end_thread();
	running->stack = running->signal = running->chosen_depth = 0;
	running->is_collecting = starts_collecting;
	set_gate();
	frames_push_stack(FRAME_STACK, stack_pointer + STACK_HEADROOM, 0);
}

void frames_end_thread(void)
{
	while (running->shared->depth)
		frames_pop();
}

void frames_forget_other_threads(void)
{
	for (struct thread *thread = threads; thread < threads + COUNT_MOST_THREADS; thread++)
		if (thread != running)
			thread->shared->depth = 0;
}

void frames_zero_counts(void)
{
	frames_take_pending();
	VG_(memset)(region->counters, 0, region->counter_count * sizeof(region->counters[0]));
	for (struct count_arc *arc = region->arcs; arc < region->arcs + region->arc_count; arc++)
		*arc = (struct count_arc){ arc->from, arc->to };
	for (struct thread *thread = threads; thread < threads + COUNT_MOST_THREADS; thread++)
		for (UInt i = 0; i < thread->shared->depth; i++)
			thread->frames[i].entry = thread->shared->total;
}
