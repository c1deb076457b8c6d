// SPDX-License-Identifier: GPL-2.0-only
/* The processes of a recording over time: their threads' names, and what each had mapped. */
#pragma once

#include "code/range_history.h"
#include "perfdata/recording.h"
#include "perfdata/records.h"

/* The start of the base name of the ELF files that finishing makes. */
#define JIT_ELF_PREFIX "perfcy-jit-"

enum mapping_kind {
	MAPPING_FILE,
	MAPPING_ANONYMOUS, /* memfd and shared memory too: where JIT code lives */
	MAPPING_JITDUMP, /* the marker that says where a jitdump is */
	MAPPING_INJECTED, /* one of the files that 'perf inject --jit' makes */
	MAPPING_FINISHED, /* one of ours, which stands for a jitdump and is left out of the history
			   */
};

enum mapping_kind mapping_kind_of(const char *path);

struct mapping {
	struct map_record record; /* with the header's build id if it had none of its own */
	enum mapping_kind kind;
	uint64_t time;
};

/* One program in one process: from a fork or an exec to the next exec, or the exit. */
struct image {
	uint32_t pid;
	uint32_t index;
	struct period life;
	struct image *forked_from; /* whose memory it began with, or NULL */
	struct image *origin; /* what forked or execed it, or NULL */
	bool has_exited;
	bool has_anonymous_code;
	struct range_history mappings;
	VECTOR(const struct mapping *) jitdumps;
};

struct processes {
	VECTOR(struct image *) images; /* in order of birth */
	struct image *kernel;
	const struct mapping *kernel_text; /* or NULL */
	uint64_t lost; /* samples */
	uint64_t throttles;
	bool is_finished; /* it has mappings of our ELF files */

	struct pair_table task_numbers;
	VECTOR(struct task *) tasks;
	VECTOR(struct mapping *) mappings;
	struct string_table texts;
	struct arena arena;
};

/* Reads all the records but the samples. It keeps nothing of the recording. */
void processes_init(struct processes *processes, const struct recording *recording,
		    struct warnings *warnings);
void processes_deinit(struct processes *processes);

/* Each of these three narrows *valid to the times that give the same answer. */

/* A process that no record announced gets an empty image. */
NEVER_NULL struct image *processes_image(struct processes *processes, uint32_t pid, uint64_t time,
					 struct period *valid);
/* Equal names give equal pointers. */
NEVER_NULL const char *processes_comm(struct processes *processes, uint32_t pid, uint32_t tid,
				      uint64_t time, struct period *valid);
const struct mapping *processes_mapping(const struct processes *processes, struct image *image,
					uint64_t address, uint64_t time, struct period *valid);

static inline bool period_holds(struct period period, uint64_t time)
{
	return time >= period.from && time < period.until;
}

static inline void period_narrow(struct period *period, struct period other)
{
	period->from = MAX(period->from, other.from);
	period->until = MIN(period->until, other.until);
}
