// SPDX-License-Identifier: MIT
/* What compiled code calls, and what every part of the VM needs. */
#include "stackvm.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double as_float(uint64_t bits)
{
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

uint64_t as_bits(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

struct machine *print_integer(struct machine *machine, uint64_t value)
{
	printf("%" PRId64 "\n", (int64_t)value);
	return machine;
}

struct machine *print_float(struct machine *machine, uint64_t value)
{
	printf("%.15g\n", as_float(value));
	return machine;
}

struct machine *overflow_stack(struct machine *machine, uint64_t value)
{
	fail("calls are nested too deeply");
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	flockfile(stderr); /* for good: of several threads that fail, one exits */
	fputs("stackvm: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(EXIT_FAILURE);
}

void fail_at(const struct program *program, unsigned line, const char *format, ...)
{
	char message[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fail("%s:%u: %s", program->path, line, message);
}

void *make_room(void *items, size_t count, size_t item_size)
{
	bool is_full = (count & (count - 1)) == 0; /* capacities are powers of two */

	if (is_full && !(items = reallocarray(items, count ? 2 * count : 1, item_size)))
		fail("out of memory");
	return items;
}
