// SPDX-License-Identifier: GPL-2.0-only
/* crowds functions|threads|processes COUNT: each of that many takes one page fault of its own. */
#include "jitdump/perfcy-jitdump.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STRIDE 16

/* Stores a byte at its argument, and returns. */
#ifdef __x86_64__
static const unsigned char store[] = { 0xc6, 0x07, 0x01, 0xc3 };
#else
static const unsigned store[] = { 0x3900001f, 0xd65f03c0 };
#endif

static pthread_barrier_t all_started;

static char *fresh_memory(size_t size, int protection)
{
	char *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		exit(1);
	return memory;
}

static void run_functions(long count)
{
	struct perfcy_jit *jit = perfcy_jit_open(NULL);
	char *code = fresh_memory(count * STRIDE, PROT_READ | PROT_WRITE | PROT_EXEC);
	char *page = fresh_memory(1, PROT_READ | PROT_WRITE);
	char name[32];

	for (long i = 0; i < count; i++, code += STRIDE) {
		snprintf(name, sizeof(name), "member%ld", i);
		struct perfcy_function *function = perfcy_function_begin(jit, name);

		memcpy(code, store, sizeof(store));
		__builtin___clear_cache(code, code + sizeof(store));
		perfcy_function_bytecode(function, 0, i, "Store");
		perfcy_function_load(function, code, sizeof(store));
		((void (*)(char *))code)(page);
		madvise(page, 1, MADV_DONTNEED);
	}
}

__attribute__((noinline)) static void touch(volatile char *page)
{
	*page = 1;
}

static void be_member(long number)
{
	char name[32];

	snprintf(name, sizeof(name), "member%ld", number);
	prctl(PR_SET_NAME, name);
	touch(fresh_memory(1, PROT_READ | PROT_WRITE));
}

static void *run_thread(void *number)
{
	pthread_barrier_wait(&all_started);
	be_member((long)number);
	return NULL;
}

static void run_threads(long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	pthread_barrier_init(&all_started, NULL, count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, run_thread, (void *)i) != 0) /* NOLINT */
			exit(1);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

/* Every other one runs the program afresh, and the rest go on in what they inherited. */
static void run_processes(long count, const char *program)
{
	char number[32];

	for (long i = 0; i < count; i++) {
		snprintf(number, sizeof(number), "%ld", i);
		if (fork() == 0) {
			if (i % 2)
				execl(program, program, "member", number, NULL);
			be_member(i);
			_exit(0);
		}
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	long count = strtol(argv[2], NULL, 10);

	if (strcmp(argv[1], "functions") == 0)
		run_functions(count);
	else if (strcmp(argv[1], "threads") == 0)
		run_threads(count);
	else if (strcmp(argv[1], "processes") == 0)
		run_processes(count, argv[0]);
	else
		be_member(count);
	return 0;
}
