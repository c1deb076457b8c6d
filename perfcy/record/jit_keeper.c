// SPDX-License-Identifier: GPL-2.0-only
#include "record/jit_keeper.h"

#include "base/guarded.h"
#include "base/text.h"
#include "code/processes.h"
#include "record/kept_file.h"
#include "record/process_facts.h"
#include "record/process_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* The rings fill meanwhile. */
#define BYTES_IN_A_ROUND (4 << 20)
#define LONGEST_WAIT 1000000000ULL

/* A folder that is held open, in which a process may yet make files. */
struct watch {
	int folder;
	char *path;
	char *name; /* of a perf map, or else the start of the names of a jitdump's companions */
	const char *dump; /* the path of that jitdump, which its kept_file owns; or NULL */
};

struct kept_process {
	uint32_t pid;
	uint32_t writer;
	struct process_facts facts;
	bool has_facts;
	int64_t born; /* on the clock of file times, or 0 */
	uint64_t exit_time; /* of its last thread so far, once the first has ended */
	uint64_t first_seen;
	uint64_t next_look;
	bool has_namesakes; /* files of one name in several folders */
	bool has_ended;
	bool is_done;
	int root; /* if it sees other files than we do; else -1 */
	int mounts; /* the same: this keeps them there after it ends */
	VECTOR(struct watch) watches;
	VECTOR(struct kept_file) files;
};

static struct keeper_pid *entry_for(struct jit_keeper *keeper, uint32_t pid)
{
	uint32_t index = pair_table_intern(&keeper->pids, pid, 0);

	if (index == keeper->by_pid.count)
		VECTOR_PUSH(&keeper->by_pid, (struct keeper_pid){ 0 });
	return &keeper->by_pid.items[index];
}

static struct kept_file *held_at(const struct kept_process *process, const char *path)
{
	VECTOR_FOR_EACH (file, &process->files)
		if (strcmp(file->path, path) == 0)
			return file;
	return NULL;
}

/* A reader knows a process only by its outer pid. */
static char *place_for(const struct jit_keeper *keeper, const struct kept_process *process,
		       const char *path)
{
	AUTO_FREE char *map = text_ends_with(path, ".map") ? perf_map_path(process->pid) : NULL;

	if (process->has_namesakes && !map)
		return jit_folder_path_place(keeper->folder, process->writer, path);
	return jit_folder_private_place(keeper->folder, process->writer, map ?: path);
}

/*
 * Two of one name cannot both go by it, so all but one in the folder itself need copies. The other
 * may be an earlier process's.
 */
static void settle(const struct jit_keeper *keeper, const struct kept_process *process,
		   struct kept_file *file)
{
	bool may_share_name =
		process->has_namesakes || process->writer != jit_writer(process->pid, 0);

	kept_file_move(file, place_for(keeper, process, file->path));
	file->is_mirrored |= process->facts.inner_pid != process->pid ||
			     !kept_file_is_in_place(file) ||
			     (may_share_name && !was_written_in_jit_folder(file->path));
}

/* Takes the descriptor over. */
static void hold(struct jit_keeper *keeper, struct kept_process *process, int source,
		 const char *path)
{
	struct kept_file *held = held_at(process, path);

	if (held) {
		kept_file_replace_source(held, source);
		return;
	}
	VECTOR_FOR_EACH (file, &process->files)
		process->has_namesakes |=
			strcmp(path_basename(file->path), path_basename(path)) == 0;
	VECTOR_PUSH(&process->files, (struct kept_file){ source, xstrdup(path) });
	VECTOR_FOR_EACH (file, &process->files)
		settle(keeper, process, file);
}

/* In another pid namespace, a process with the same pid may have put its own files there. */
static bool is_taken_over(const struct kept_process *process, const struct watch *watch)
{
	const struct kept_file *dump = watch->dump ? held_at(process, watch->dump) : NULL;
	struct stat held;
	struct stat named;

	return dump && fstat(dump->source, &held) == 0 &&
	       fstatat(watch->folder, path_basename(dump->path), &named, AT_SYMLINK_NOFOLLOW) ==
		       0 &&
	       !is_same_inode(&held, &named);
}

/* On the clock of file times. */
static int64_t last_write_of(const struct jit_keeper *keeper, const struct kept_process *process)
{
	return process->exit_time ? (int64_t)process->exit_time + keeper->wall_offset : INT64_MAX;
}

/* Nothing but its name says that such a file is the process's, unless the process has it open. */
static void hold_by_name(struct jit_keeper *keeper, struct kept_process *process,
			 const struct watch *watch, const char *name)
{
	AUTO_FREE char *path = path_join(watch->path, name);
	bool is_held = held_at(process, path);
	int source = is_held && !watch->dump ? -1 : open_file_beneath(watch->folder, name);
	struct stat status;

	if (is_taken_over(process, watch)) {
		close_descriptor_at(&source);
		source = is_held || process->exit_time ? -1 : open_file_of(process->pid, path);
	}
	if (source < 0)
		return;
	if (fstat(source, &status) == 0 && status.st_nlink <= 1 &&
	    (status.st_uid == process->facts.user || status.st_uid == geteuid()) &&
	    nanoseconds_of(status.st_mtim) >= process->born - FILE_CLOCK_TICK &&
	    nanoseconds_of(status.st_mtim) <= last_write_of(keeper, process))
		hold(keeper, process, source, path);
	else
		close(source);
}

static void look_in(struct jit_keeper *keeper, struct kept_process *process,
		    const struct watch *watch)
{
	if (!watch->dump) {
		hold_by_name(keeper, process, watch, watch->name);
		return;
	}
	int listing = openat(watch->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = listing < 0 ? NULL : fdopendir(listing);

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (text_starts_with(entry->d_name, watch->name) &&
		    !text_ends_with(entry->d_name, AUTHOR_SUFFIX))
			hold_by_name(keeper, process, watch, entry->d_name);
	closedir(entries);
}

static void add_watch(struct kept_process *process, const char *path, const char *name,
		      const char *dump)
{
	CLEANUP(close_descriptor_at) int root = process_root(process->pid);
	int folder = open_folder_beneath(root, path);

	if (folder >= 0)
		VECTOR_PUSH(&process->watches,
			    (struct watch){ folder, xstrdup(path), xstrdup(name), dump });
}

static struct kept_process *process_for(struct jit_keeper *keeper, uint32_t pid)
{
	struct keeper_pid *entry = entry_for(keeper, pid);

	if (entry->process)
		return entry->process;
	struct kept_process *process = entry->process = xcalloc(1, sizeof(*process));

	*process = (struct kept_process){
		pid,
		jit_writer(pid, entry->earlier_processes),
		{ .inner_pid = pid, .user = geteuid() },
		.born = entry->born ? (int64_t)entry->born + keeper->wall_offset : 0,
		.root = -1,
		.mounts = -1,
	};
	process->has_facts = read_process_facts(pid, &process->facts);
	AUTO_FREE char *map = perf_map_path(process->facts.inner_pid);
	AUTO_FREE char *folder = path_dirname(map);

	add_watch(process, folder, path_basename(map), NULL);
	uint32_t index = pair_table_intern(&keeper->writers, process->writer, 0);

	if (index == keeper->by_writer.count)
		VECTOR_PUSH(&keeper->by_writer, NULL);
	keeper->by_writer.items[index] = process;
	return *VECTOR_PUSH(&keeper->processes, process);
}

static bool is_like_ours(int descriptor, const char *own_path)
{
	struct stat theirs;
	struct stat ours;

	return fstat(descriptor, &theirs) < 0 || stat(own_path, &ours) < 0 ||
	       is_same_inode(&theirs, &ours);
}

/* Which source files its code names is known only at the end. */
static void hold_foreign_root(struct kept_process *process)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/ns/mnt", process->pid);
	CLEANUP(close_descriptor_at) int mounts = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(close_descriptor_at) int root = process_root(process->pid);

	if (process->root >= 0 ||
	    (is_like_ours(mounts, "/proc/self/ns/mnt") && is_like_ours(root, "/")))
		return;
	process->root = fcntl(root, F_DUPFD_CLOEXEC, 0);
	process->mounts = fcntl(mounts, F_DUPFD_CLOEXEC, 0);
}

static void see_marker(struct jit_keeper *keeper, const struct map_record *map)
{
	struct kept_process *process = process_for(keeper, map->pid);
	AUTO_FREE char *path = living_path(map->path);
	AUTO_FREE char *folder = path_dirname(path);
	AUTO_FREE char *prefix = jit_companion_prefix(path);
	int source = open_mapped_file(map);

	if (source < 0)
		return;
	process->next_look = 0;
	hold_foreign_root(process);
	/* The program after an exec may have made it anew, or mapped it again. */
	bool is_new = !held_at(process, path);

	hold(keeper, process, source, path);
	if (is_new)
		add_watch(process, folder, prefix, held_at(process, path)->path);
}

static void end_process(struct jit_keeper *keeper, struct kept_process *process)
{
	VECTOR_FOR_EACH (watch, &process->watches)
		look_in(keeper, process, watch);
	process->has_ended = true;
	VECTOR_FOR_EACH (file, &process->files) {
		file->last_write = last_write_of(keeper, process);
		file->is_mirrored |= !kept_file_is_in_place(file);
	}
}

static void see_fork(struct jit_keeper *keeper, const struct task_record *task, uint64_t time)
{
	bool has_jit_parent = entry_for(keeper, task->parent_pid)->process;
	struct keeper_pid *entry = entry_for(keeper, task->pid);

	if (entry->process && !entry->process->has_ended && entry->has_exited)
		end_process(keeper, entry->process);
	*entry = (struct keeper_pid){ entry->earlier_processes + entry->has_exited, .born = time };
	/* It may compile into the memory that it inherits, and never map any. */
	if (has_jit_parent)
		process_for(keeper, task->pid);
}

void jit_keeper_see(struct jit_keeper *keeper, const struct record *record, uint64_t time)
{
	struct map_record map;
	struct task_record task;

	if (map_record_parse(record, &map) && map.pid != KERNEL_PID) {
		if (mapping_kind_of(map.path) == MAPPING_JITDUMP)
			see_marker(keeper, &map);
		else if (mapping_kind_of(map.path) == MAPPING_ANONYMOUS)
			process_for(keeper, map.pid);
	} else if (!task_record_parse(record, &task)) {
		return;
	} else if (record->type == PERF_RECORD_EXIT) {
		struct keeper_pid *entry = entry_for(keeper, task.pid);

		entry->has_exited |= task.pid == task.tid;
		if (entry->has_exited && entry->process && !entry->process->has_ended)
			entry->process->exit_time = time;
	} else if (task.pid == task.tid && task.pid != task.parent_pid) {
		see_fork(keeper, &task, time);
	}
}

static bool is_gone(const struct kept_process *process)
{
	struct process_facts now;

	return !process->has_facts || !read_process_facts(process->pid, &now) || now.is_zombie ||
	       now.started != process->facts.started;
}

/* Often at first, when its files appear, and then once a second. */
static void look_again(struct jit_keeper *keeper, struct kept_process *process, uint64_t now)
{
	process->first_seen = process->first_seen ?: now;
	process->next_look = now + MIN(now - process->first_seen, LONGEST_WAIT);
	VECTOR_FOR_EACH (watch, &process->watches)
		look_in(keeper, process, watch);
	VECTOR_FOR_EACH (file, &process->files)
		file->is_mirrored |= !kept_file_is_in_place(file);
}

static void let_go(struct kept_process *process)
{
	VECTOR_FOR_EACH (watch, &process->watches) {
		close(watch->folder);
		free(watch->path);
		free(watch->name);
	}
	VECTOR_FOR_EACH (file, &process->files)
		kept_file_deinit(file);
	VECTOR_DEINIT(&process->watches);
	VECTOR_DEINIT(&process->files);
	process->is_done = true;
}

/* The next process with its pid, or a script that tidies up, would take the files. */
static void mirror_what_is_left(const struct jit_keeper *keeper, struct kept_process *process)
{
	VECTOR_FOR_EACH (file, &process->files)
		file->is_mirrored |= !jit_folder_holds(keeper->folder, file->path) ||
				     !kept_file_is_in_place(file);
}

static void catch_up(struct jit_keeper *keeper, struct kept_process *process, uint64_t *allowance)
{
	bool may_let_go = process->has_ended;

	VECTOR_FOR_EACH (file, &process->files)
		may_let_go &= kept_file_catch_up(file, allowance, keeper->warnings);
	if (may_let_go)
		let_go(process);
}

void jit_keeper_tend(struct jit_keeper *keeper, uint64_t now)
{
	uint64_t allowance = BYTES_IN_A_ROUND;

	VECTOR_FOR_EACH (entry, &keeper->processes) {
		struct kept_process *process = *entry;

		if (process->is_done)
			continue;
		if (!process->has_ended && process->exit_time && is_gone(process))
			end_process(keeper, process);
		if (process->has_ended)
			mirror_what_is_left(keeper, process);
		else if (now >= process->next_look)
			look_again(keeper, process, now);
		catch_up(keeper, process, &allowance);
	}
}

void jit_keeper_finish(struct jit_keeper *keeper)
{
	VECTOR_FOR_EACH (entry, &keeper->processes) {
		struct kept_process *process = *entry;
		uint64_t allowance = UINT64_MAX;

		/* It may have written more since the last record. */
		if (!process->has_ended) {
			process->exit_time = 0;
			end_process(keeper, process);
		}
		catch_up(keeper, process, &allowance);
		let_go(process);
	}
}

struct writer_facts jit_keeper_facts(const struct jit_keeper *keeper, uint32_t writer)
{
	uint32_t index = keeper ? pair_table_find(&keeper->writers, writer, 0) : NO_INDEX;

	if (index == NO_INDEX)
		return (struct writer_facts){ .root = -1 };
	const struct kept_process *process = keeper->by_writer.items[index];

	return (struct writer_facts){ process->has_facts, process->facts.user, process->root,
				      process->facts.inner_pid };
}

void jit_keeper_deinit(struct jit_keeper *keeper)
{
	VECTOR_FOR_EACH (process, &keeper->processes) {
		let_go(*process);
		close_descriptor_at(&(*process)->root);
		close_descriptor_at(&(*process)->mounts);
		free(*process);
	}
	VECTOR_DEINIT(&keeper->processes);
	VECTOR_DEINIT(&keeper->by_pid);
	pair_table_deinit(&keeper->pids);
	pair_table_deinit(&keeper->writers);
	VECTOR_DEINIT(&keeper->by_writer);
}
