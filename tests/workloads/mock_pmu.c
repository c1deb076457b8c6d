// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded, this stands in for the PMUs of tests/e2e/machines.py, which no kernel has. An event
 * counts 1000 for each unit of its config, plus 1000, in a full run; it runs for MOCK_PERCENT of
 * the time. Like Intel's, the PMU takes a top-down event only in a group that "slots" leads.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_MOCK_TYPE = 4000, SLOTS = 0x400, MOST_DESCRIPTORS = 4096 };
#define TIME_ENABLED 1000000000000000ull

static uint64_t configs[MOST_DESCRIPTORS];

static int is_mocked(const struct perf_event_attr *attr)
{
	int is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return (is_generic ? attr->config >> 32 : attr->type) >= FIRST_MOCK_TYPE;
}

static int open_event(const struct perf_event_attr *attr, int leader)
{
	const char *text = getenv("MOCK_PERCENT");
	uint64_t percent = text ? strtoull(text, NULL, 10) : 100;
	uint64_t values[] = { (attr->config + 1) * 10 * percent, TIME_ENABLED,
			      TIME_ENABLED / 100 * percent };
	int is_topdown = (attr->config & ~0x700ull) == 0x8000;

	if (is_topdown && (leader < 0 || configs[leader] != SLOTS)) {
		errno = EINVAL;
		return -1;
	}
	int descriptor = memfd_create("counter", 0);

	if (descriptor < 0 || descriptor >= MOST_DESCRIPTORS ||
	    pwrite(descriptor, values, sizeof(values), 0) != sizeof(values))
		abort();
	configs[descriptor] = attr->config;
	return descriptor;
}

long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	va_list list;
	long words[6];

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	const struct perf_event_attr *attr = (const void *)words[0];

	if (number == SYS_perf_event_open && is_mocked(attr))
		return open_event(attr, (int)words[3]);
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
