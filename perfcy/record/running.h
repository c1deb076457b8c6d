// SPDX-License-Identifier: GPL-2.0-only
/* Records for what was there before the recording began, which the kernel does not report. */
#pragma once

#include "perfdata/records.h"

#include <sys/types.h>

struct pid_list {
	VECTOR(pid_t) pids;
};
void pid_list_deinit(struct pid_list *list);

void running_processes(struct pid_list *processes);
/* Adds the threads of a process that have not ended. */
MUST_CHECK struct error *running_threads(pid_t pid, struct pid_list *threads);

/* Adds the names of its threads and its executable mappings. A process that has gone adds nothing.
 */
void describe_process(const struct header *header, pid_t pid, struct buffer *records);
/* Adds where the kernel and its modules are, unless that is hidden from us. */
void describe_kernel(const struct header *header, struct buffer *records);

/* A descriptor of the process's root folder, or -1. */
int process_root(pid_t pid);
/*
 * A descriptor of the very file that a process has mapped, even in a container or after its name
 * has gone to another; or -1. It follows no link of the process's.
 */
int open_mapped_file(const struct map_record *map);
/* mapped_at is in nanoseconds since 1970, or 0 for a mapping that is still there. */
bool mapped_build_id(const struct map_record *map, int64_t mapped_at, struct build_id *id);

struct process_facts {
	pid_t parent;
	uint32_t inner_pid; /* as the process knows it, in its own pid namespace */
	uid_t user; /* who owns the files that it makes */
	uint64_t started; /* in clock ticks since the boot */
	bool is_zombie;
};
/* False if it has gone. */
bool read_process_facts(pid_t pid, struct process_facts *facts);
