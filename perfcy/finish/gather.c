// SPDX-License-Identifier: GPL-2.0-only
#include "finish/gather.h"

#include "profile/process_jit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define DUMP_SUFFIX ".dump"

static struct error *copy_file(int source, const char *from, const char *to)
{
	CLEANUP(output_file_deinit) struct output_file copy = { 0 };
	char block[65536];
	ssize_t size;

	TRY(output_file_open(&copy, to, 0600));
	while ((size = TEMP_FAILURE_RETRY(read(source, block, sizeof(block)))) > 0)
		fwrite(block, 1, size, copy.stream);
	return size < 0 ? error_errno(errno, "cannot read %s", from) : output_file_commit(&copy);
}

static bool is_before(struct statx_timestamp time, struct timespec other)
{
	return time.tv_sec != other.tv_sec ? time.tv_sec < other.tv_sec :
					     time.tv_nsec < other.tv_nsec;
}

static bool is_launched(const struct gathering *gathering, const struct image *image)
{
	for (; image && gathering->launch.pid; image = image->origin)
		if (image->pid == (uint32_t)gathering->launch.pid)
			return true;
	return false;
}

static bool may_move(const struct gathering *gathering, const struct image *image,
		     const struct statx *status)
{
	bool is_running = image && image->life.until == UINT64_MAX && !image->has_exited &&
			  image->pid != (uint32_t)gathering->launch.pid;

	return is_launched(gathering, image) && !is_running && status->stx_uid == geteuid() &&
	       status->stx_nlink == 1 &&
	       !is_before(status->stx_mask & STATX_BTIME ? status->stx_btime : status->stx_mtime,
			  gathering->launch.started);
}

/* image is the process that wrote it, or NULL. */
static struct error *bring(const struct gathering *gathering, const struct image *image,
			   const char *from, const char *to)
{
	if (path_is_regular_file(to))
		return NULL;
	CLEANUP(close_descriptor_at)
	int source = open(from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	AUTO_FREE char *folder = path_dirname(to);
	struct statx status;

	if (source < 0 ||
	    statx(source, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0) {
		warnings_add(gathering->warnings, "%s was not kept with the recording: %s", from,
			     errno == ELOOP ? "it is a symbolic link" : strerror(errno));
		return NULL;
	}
	/* One that the launched command did not write to is left from an earlier process. */
	if (!S_ISREG(status.stx_mode) || (is_launched(gathering, image) &&
					  is_before(status.stx_mtime, gathering->launch.started)))
		return NULL;
	bool is_moved = may_move(gathering, image, &status);

	mkdir(folder, 0700);
	if (is_moved && rename(from, to) == 0)
		return NULL;
	TRY(copy_file(source, from, to));
	if (is_moved)
		unlink(from);
	return NULL;
}

static struct error *bring_to_its_place(const struct gathering *gathering,
					const struct image *image, const char *from)
{
	AUTO_FREE char *to = jit_folder_place(gathering->to, image->pid, from);

	return bring(gathering, image, from, to);
}

static bool is_inside(const char *path, const char *folder)
{
	return text_starts_with(path, folder) && path[strlen(folder)] == '/';
}

/* The files beside jit-PID.dump that are named jit-PID-ANYTHING go with it. */
static struct error *bring_dump(const struct gathering *gathering, const struct image *image,
				const char *recorded_path)
{
	CLEANUP(path_list_deinit) struct path_list companions = { 0 };
	AUTO_FREE char *path = jit_folder_find(gathering->to, image->pid, recorded_path);

	if (!path || is_inside(path, gathering->to->path))
		return NULL;
	const char *name = path_basename(path);
	AUTO_FREE char *folder = path_dirname(path);
	AUTO_FREE char *prefix =
		xasprintf("%.*s-", (int)(strlen(name) - strlen(DUMP_SUFFIX)), name);

	path_list_read(&companions, folder, prefix);
	VECTOR_FOR_EACH (companion, &companions.paths)
		TRY(bring_to_its_place(gathering, image, *companion));
	return bring_to_its_place(gathering, image, path);
}

static struct error *bring_map(const struct gathering *gathering, const struct image *image)
{
	AUTO_FREE char *usual = perf_map_path(image->pid);
	AUTO_FREE char *path = jit_folder_find(gathering->to, image->pid, usual);

	if (!path || (!gathering->wants_maps && strcmp(path, usual) == 0))
		return NULL;
	return bring_to_its_place(gathering, image, path);
}

static struct error *copy_files(const struct gathering *gathering, const char *from, const char *to,
				struct path_list *subfolders)
{
	CLEANUP(path_list_deinit) struct path_list entries = { 0 };

	path_list_read(&entries, from, "");
	VECTOR_FOR_EACH (entry, &entries.paths) {
		const char *name = path_basename(*entry);
		AUTO_FREE char *target = path_join(to, name);

		if (subfolders && !name[strspn(name, "0123456789")])
			VECTOR_PUSH(&subfolders->paths, xstrdup(*entry));
		else if (!text_starts_with(name, JIT_ELF_PREFIX))
			TRY(bring(gathering, NULL, *entry, target));
	}
	return NULL;
}

/* What runtimes wrote, without what finishing makes from it. */
static struct error *copy_folder(const struct gathering *gathering)
{
	CLEANUP(path_list_deinit) struct path_list subfolders = { 0 };

	TRY(copy_files(gathering, gathering->from->path, gathering->to->path, &subfolders));
	VECTOR_FOR_EACH (subfolder, &subfolders.paths) {
		AUTO_FREE char *target = path_join(gathering->to->path, path_basename(*subfolder));

		TRY(copy_files(gathering, *subfolder, target, NULL));
	}
	return NULL;
}

struct error *gather_jit_files(const struct gathering *gathering)
{
	if (gathering->from->path && strcmp(gathering->from->path, gathering->to->path) != 0)
		TRY(copy_folder(gathering));
	VECTOR_FOR_EACH (image, &gathering->processes->images) {
		VECTOR_FOR_EACH (marker, &(*image)->jitdumps)
			TRY(bring_dump(gathering, *image, (*marker)->record.path));
		if ((*image)->has_anonymous_code)
			TRY(bring_map(gathering, *image));
	}
	return NULL;
}
