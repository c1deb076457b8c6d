// SPDX-License-Identifier: MIT
/*
 * V8 never flushes its jitdump, so Ctrl-C loses the last few records, which are often the hottest
 * code. Loading this library with PERFCY_NODE_FLUSH set starts a thread that flushes it.
 */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAUSE_MICROSECONDS 50000

/* glibc's list of open streams. fflush(NULL) would touch the program's, and might wait on them. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void *_IO_iter_begin(void);
void *_IO_iter_end(void);
void *_IO_iter_next(void *place);
FILE *_IO_iter_file(void *place);

static struct stat dump;

/* It is looked for each time, because V8 may close it. Says whether it is still open. */
static bool flush_dump(void)
{
	bool is_found = false;

	_IO_list_lock();
	for (void *at = _IO_iter_begin(); !is_found && at != _IO_iter_end();
	     at = _IO_iter_next(at)) {
		FILE *stream = _IO_iter_file(at);
		int descriptor = fileno(stream);
		struct stat status;

		is_found = descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 &&
			   status.st_dev == dump.st_dev && status.st_ino == dump.st_ino;
		if (is_found)
			fflush(stream);
	}
	_IO_list_unlock();
	return is_found;
}

static void *keep_flushing(void *unused)
{
	pthread_setname_np(pthread_self(), "perfcy-flush");
	do
		usleep(PAUSE_MICROSECONDS);
	while (flush_dump());
	return NULL;
}

__attribute__((constructor)) static void start_flushing(void)
{
	const char *path = getenv("PERFCY_NODE_FLUSH");
	sigset_t all, before;
	pthread_t thread;

	if (!path || stat(path, &dump) < 0)
		return;
	/* The thread inherits the mask, and must take none of the program's signals. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, keep_flushing, NULL) == 0)
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
