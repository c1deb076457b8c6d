// SPDX-License-Identifier: GPL-2.0-only
#include "record/running.h"

#include "base/text.h"
#include "code/jit_folder.h"
#include "code/kernel.h"
#include "code/processes.h"

#include "base/guarded.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

void pid_list_deinit(struct pid_list *list)
{
	VECTOR_DEINIT(&list->pids);
}

static void list_numbers(const char *folder, struct pid_list *list)
{
	CLEANUP(path_list_deinit) struct path_list entries = { 0 };
	uint64_t number;

	path_list_read(&entries, folder, "");
	VECTOR_FOR_EACH (path, &entries.paths)
		if (span_to_u64(span_of(path_basename(*path)), 10, &number))
			VECTOR_PUSH(&list->pids, number);
}

void running_processes(struct pid_list *processes)
{
	list_numbers("/proc", processes);
}

static char *read_thread_file(pid_t pid, pid_t tid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, tid, name);

	return read_small_file(path);
}

struct error *running_threads(pid_t pid, struct pid_list *threads)
{
	CLEANUP(pid_list_deinit) struct pid_list all = { 0 };
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);
	size_t before = threads->pids.count;

	list_numbers(folder, &all);
	VECTOR_FOR_EACH (tid, &all.pids) {
		AUTO_FREE char *status = read_thread_file(pid, *tid, "stat");
		const char *after_name = status ? strrchr(status, ')') : NULL;

		if (after_name && !text_starts_with(after_name, ") Z"))
			VECTOR_PUSH(&threads->pids, *tid);
	}
	return threads->pids.count > before ? NULL :
					      error_new("there is no running process %d", pid);
}

int process_root(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Closes the descriptor unless it is the file. */
static int if_mapped(int descriptor, const struct map_record *map)
{
	struct build_id id;

	if (descriptor < 0 || (map->build_id.size ? read_build_id_from(descriptor, &id) &&
							    build_id_equals(&id, &map->build_id) :
						    is_mapped_inode(descriptor, map)))
		return descriptor;
	close(descriptor);
	return -1;
}

/* These links are the kernel's own: each leads to a file that the process has open. */
static int open_through_proc(const char *link, const struct map_record *map)
{
	char target[PATH_MAX] = "";

	if (readlink(link, target, sizeof(target) - 1) < 0)
		return -1;
	AUTO_FREE char *found = living_path(target);
	AUTO_FREE char *wanted = living_path(map->path);

	if (!text_ends_with(found, wanted))
		return -1;
	CLEANUP(close_descriptor_at) int handle = open(link, O_PATH | O_CLOEXEC);
	AUTO_FREE char *own_link = xasprintf("/proc/self/fd/%d", handle);

	if (handle < 0 || !path_is_regular_file(own_link))
		return -1;
	return if_mapped(open(own_link, O_RDONLY | O_NONBLOCK | O_CLOEXEC), map);
}

static int open_unlinked(const struct map_record *map)
{
	CLEANUP(path_list_deinit) struct path_list links = { 0 };
	AUTO_FREE char *descriptors = xasprintf("/proc/%u/fd", map->pid);
	int file = -1;

	if (mapping_kind_of(map->path) == MAPPING_JITDUMP)
		path_list_read(&links, descriptors, "");
	VECTOR_PUSH(&links.paths, xasprintf("/proc/%u/exe", map->pid));
	VECTOR_PUSH(&links.paths, xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid,
					    map->start, map->start + map->size));
	for (size_t i = links.paths.count; file < 0 && i-- > 0;)
		file = open_through_proc(links.paths.items[i], map);
	return file;
}

int open_mapped_file(const struct map_record *map)
{
	if (map->path[0] != '/')
		return -1;
	CLEANUP(close_descriptor_at) int root = process_root(map->pid);
	CLEANUP(close_descriptor_at) int own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	int file = if_mapped(open_file_beneath(root, map->path), map);

	if (file < 0)
		file = if_mapped(open_file_beneath(own_root, map->path), map);
	return file < 0 ? open_unlinked(map) : file;
}

bool mapped_build_id(const struct map_record *map, int64_t mapped_at, struct build_id *id)
{
	if (mapping_kind_of(map->path) != MAPPING_FILE)
		return false;
	if (map->path[0] != '/')
		return read_build_id(map->path, id);
	CLEANUP(close_descriptor_at) int file = open_mapped_file(map);
	struct stat status;

	return file >= 0 && fstat(file, &status) == 0 &&
	       (!mapped_at || nanoseconds_of(status.st_mtim) <= mapped_at) &&
	       read_build_id_from(file, id);
}

/* The last number of a line of /proc/PID/status, or 0. */
static uint64_t last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label) ?: "\n";
	struct span rest = { line + 1, strcspn(line + 1, "\n") };
	uint64_t number = 0;

	while (rest.length)
		span_to_u64(span_next_word(&rest), 10, &number);
	return number;
}

bool read_process_facts(pid_t pid, struct process_facts *facts)
{
	/* Counted from the state, which follows the name. */
	const int start_time_field = 19;
	AUTO_FREE char *status = read_thread_file(pid, pid, "status");
	AUTO_FREE char *figures = read_thread_file(pid, pid, "stat");
	const char *after_name = figures ? strrchr(figures, ')') : NULL;

	if (!status || !after_name)
		return false;
	struct span rest = span_of(after_name + 1);

	*facts = (struct process_facts){
		last_number(status, "\nPPid:"),
		last_number(status, "\nNSpid:") ?: (uint64_t)pid,
		last_number(status, "\nUid:"),
		/* A first thread that has ended before the others is shown as one too. */
		.is_zombie = text_starts_with(after_name, ") Z") &&
			     last_number(status, "\nThreads:") <= 1,
	};
	for (int i = 0; i < start_time_field; i++)
		span_next_word(&rest);
	return span_to_u64(span_next_word(&rest), 10, &facts->started);
}

/* "55d0-55e0 r-xp 00002000 fe:00 1234   /usr/bin/cat" */
static void describe_mapping(const struct header *header, pid_t pid, struct span line,
			     struct buffer *records)
{
	struct map_record map = { pid, pid };
	struct span range = span_next_word(&line);
	struct span permissions = span_next_word(&line);
	struct build_id id;
	uint64_t end;

	if (!span_to_u64(span_next_field(&range, '-'), 16, &map.start) ||
	    !span_to_u64(range, 16, &end) || permissions.length != 4 ||
	    permissions.text[2] != 'x' || !span_to_u64(span_next_word(&line), 16, &map.offset))
		return;
	span_next_word(&line);
	span_to_u64(span_next_word(&line), 10, &map.inode);
	line = span_trim(line);
	AUTO_FREE char *path = line.length ? xstrndup(line.text, line.length) : xstrdup("//anon");

	map.size = end - map.start;
	map.is_shared = permissions.text[3] == 's';
	map.path = path;
	if (mapped_build_id(&map, 0, &id))
		map.build_id = id;
	map_record_write(header, &map, 0, records);
}

void describe_process(const struct header *header, pid_t pid, struct buffer *records)
{
	CLEANUP(pid_list_deinit) struct pid_list threads = { 0 };
	struct span line;

	if (warnings_absorb(NULL, running_threads(pid, &threads)))
		return;
	VECTOR_FOR_EACH (tid, &threads.pids) {
		AUTO_FREE char *name = read_thread_file(pid, *tid, "comm");

		if (name)
			comm_record_write(header, &(struct comm_record){ pid, *tid, .name = name },
					  0, records);
	}
	AUTO_FREE char *maps = read_thread_file(pid, threads.pids.items[0], "maps");
	struct line_reader reader = line_reader_over(maps ?: "", maps ? strlen(maps) : 0);

	while (line_reader_next(&reader, &line))
		describe_mapping(header, pid, line, records);
}

/* "ext4 983040 1 - Live 0xffffffffc0400000" */
static void describe_module(const struct header *header, struct span line, struct buffer *records)
{
	struct map_record map = { KERNEL_PID };
	struct span name = span_next_word(&line);
	struct span size = span_next_word(&line);

	for (int skipped = 0; skipped < 3; skipped++)
		span_next_word(&line);
	if (!span_to_u64(size, 10, &map.size) ||
	    !span_to_u64(span_next_word(&line), 16, &map.start) || !map.start)
		return;
	AUTO_FREE char *path = xasprintf("[%.*s]", SPAN_ARGUMENTS(name));

	map.path = path;
	map_record_write(header, &map, 0, records);
}

void describe_kernel(const struct header *header, struct buffer *records)
{
	uint64_t text = kernel_text_address();
	struct span line;

	if (!text)
		return;
	map_record_write(header,
			 &(struct map_record){ KERNEL_PID, 0, text, UINT64_MAX - text, text,
					       .path = KERNEL_MAP_NAME "_text" },
			 0, records);
	AUTO_FREE char *modules = read_small_file("/proc/modules");
	struct line_reader reader = line_reader_over(modules ?: "", modules ? strlen(modules) : 0);

	while (line_reader_next(&reader, &line))
		describe_module(header, line, records);
}
