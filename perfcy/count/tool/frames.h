// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread's shadow stack, which charges every call with what ran during it, and the switches
 * that say whether anything is counted. All but frames_run_thread() act on the running thread.
 */
#pragma once

#include "count/tool/links.h"

/* What a call pushes. */
#if defined(VGA_amd64)
#define RETURN_ADDRESS_SIZE 8
#else
#define RETURN_ADDRESS_SIZE 0
#endif

/* How far above the first stack pointer seen on it a stack is taken to reach. */
#define STACK_HEADROOM 128

struct thread {
	struct count_thread *shared;
	struct count_frame *frames; /* the first is always a FRAME_STACK */
	struct count_frame *innermost;
	UInt capacity;
	UInt stack; /* the innermost FRAME_STACK or FRAME_SIGNAL */
	UInt signal; /* the innermost FRAME_SIGNAL, or 0 */
	UInt chosen_depth;
	Bool is_collecting;
};

extern struct thread *running;

void frames_init(Bool is_started, Bool threads_start_collecting);
void frames_run_thread(ThreadId thread);
void frames_begin_thread(Addr stack_pointer);
void frames_end_thread(void);
void frames_forget_other_threads(void);

/* Callgrind's switches: one for the process and one for each thread. Counting needs both. */
void frames_set_started(Bool is_started);
void frames_toggle_collecting(void);
/* Forgets every count. Calls under way go on from nothing. */
void frames_zero_counts(void);

/* These do not count the call itself. */
void frames_push_call(const struct link *link, enum count_frame_kind kind, Addr top, Addr resume);
void frames_push_stack(enum count_frame_kind kind, Addr top, Addr left_at);
void frames_pop(void);

static inline UInt frames_innermost_index(void)
{
	return running->shared->depth - 1;
}

static inline void frames_take_pending(void)
{
	count_add_pending(&running->shared->total, region->pending);
	region->pending = 0;
}
