// SPDX-License-Identifier: MIT
/*
 * The execve() that preload.cjs needs: loading this library starts the program again, as it was
 * started, with the flags of PERFCY_NODE_FLAGS before its arguments. If that fails, it returns.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FLAGS_VARIABLE "PERFCY_NODE_FLAGS"

struct words {
	char **items; /* ends with NULL */
	size_t count;
};

static bool add_word(struct words *words, char *word)
{
	char **items = word ? realloc(words->items, (words->count + 2) * sizeof(*items)) : NULL;

	if (!items)
		return false;
	items[words->count++] = word;
	items[words->count] = NULL;
	words->items = items;
	return true;
}

/*
 * Node has changed its own copy by now: it removes the variables that tell a child of its parent.
 */
static bool add_first_environment(struct words *words)
{
	FILE *file = fopen("/proc/self/environ", "re");
	bool is_whole = file != NULL;

	while (is_whole) {
		char *setting = NULL;
		size_t size = 0;

		if (getdelim(&setting, &size, 0, file) < 0)
			break;
		is_whole = add_word(words, setting);
	}
	return file && fclose(file) == 0 && is_whole;
}

static bool is_event_loops_own(int folder, const char *number)
{
	char target[64] = "";

	return readlinkat(folder, number, target, sizeof(target) - 1) > 0 &&
	       (strstr(target, "[eventpoll]") || strstr(target, "[io_uring]"));
}

/* Node marks all that it inherits as close-on-exec, from standard input to its parent's channel. */
static void set_descriptor_flags(int flags)
{
	DIR *folder = opendir("/proc/self/fd");

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		int descriptor = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && descriptor != dirfd(folder) &&
		    !is_event_loops_own(dirfd(folder), entry->d_name))
			fcntl(descriptor, F_SETFD, flags);
	}
	if (folder)
		closedir(folder);
}

/* glibc gives a constructor the program's arguments. */
__attribute__((constructor)) static void restart(int argc, char **argv)
{
	struct words arguments = { 0 }, environment = { 0 };
	const char *flags = getenv(FLAGS_VARIABLE);
	char *setting, program[PATH_MAX];

	if (!flags || argc < 1 || !realpath("/proc/self/exe", program) ||
	    asprintf(&setting, FLAGS_VARIABLE "=%s", flags) < 0)
		return;
	char *rest = strdup(flags);
	bool is_ready = rest && add_word(&arguments, argv[0]) && add_word(&environment, setting) &&
			add_first_environment(&environment);

	while (is_ready && rest)
		is_ready = add_word(&arguments, strsep(&rest, "\n"));
	for (int i = 1; is_ready && i < argc; i++)
		is_ready = add_word(&arguments, argv[i]);
	if (!is_ready)
		return;
	set_descriptor_flags(0);
	execve(program, arguments.items, environment.items);
	set_descriptor_flags(FD_CLOEXEC);
}
