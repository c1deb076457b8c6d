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

/* The build id of the very file that a process has mapped, even if its name has gone to another. */
bool mapped_build_id(const struct map_record *map, struct build_id *id);
