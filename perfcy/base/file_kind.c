// SPDX-License-Identifier: GPL-2.0-only
#include "base/file_kind.h"

#include <string.h>

#define TELLING_BYTES 512
#define UNPACKED_ARCHIVE "an archive without its compression", "'zstd' puts that back"

static const struct kind {
	const char *mark;
	const char *what;
	const char *advice;
	bool is_anywhere; /* in the first bytes, rather than at their start */
} kinds[] = {
	{ "PERFILE2", "a recording", "'perfcy report' reads it" },
	{ "2ELIFREP", "a recording from a big-endian machine", "perfcy cannot read those" },
	{ "PERFFILE", "a recording from a perf older than 3.4", "perfcy cannot read those" },
	{ "\177ELF", "a program", "'perfcy record' runs it and 'perfcy estimate' reads it" },
	{ "#!", "a script", "'perfcy record' runs it" },
	{ "DTiJ", "a jitdump", "'perfcy jitdump' describes it" },
	{ "PCYNOTES", "a jitdump's notes", "they are read with the dump" },
	{ "PCYSCOPE", "a file of scopes", "'perfcy report --sort scope' reads its recording" },
	{ "\x1f\x8b", "compressed with gzip", "unpack it first" },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it first" },
	{ "\3757zXZ", "compressed with xz", "unpack it first" },
	{ "BZh", "compressed with bzip2", "unpack it first" },
	{ "PK\3\4", "a zip archive", "unpack it first" },
	{ "PaxHeader/perfcy-archive", UNPACKED_ARCHIVE },
	{ "perfcy-archive", UNPACKED_ARCHIVE },
	{ "!<arch>\n", "a static library", "'ar x' takes its objects out" },
	{ "\xff\xfe", "text in UTF-16", "save it as UTF-8" },
	{ "\xfe\xff", "text in UTF-16", "save it as UTF-8" },
	{ "# callgrind format", "a Callgrind file", "'perfcy report' reads it" },
	{ "\nevents: ", "a Callgrind file", "'perfcy report' reads it", true },
	{ "@architecture\t", "a cost table", "--cpu takes it", true },
};

struct error *refuse_known_kind(const char *name, const void *data, size_t size, const char *wanted)
{
	if (!size)
		return error_new("%s is empty, not %s", name, wanted);
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		size_t length = strlen(kind->mark);

		if (strcmp(kind->what, wanted) != 0 &&
		    memmem(data, MIN(size, kind->is_anywhere ? TELLING_BYTES : length), kind->mark,
			   length))
			return error_new("%s is %s, not %s; %s", name, kind->what, wanted,
					 kind->advice);
	}
	return NULL;
}

struct error *refuse_kind(const char *name, const void *data, size_t size, const char *wanted)
{
	struct error *known = refuse_known_kind(name, data, size, wanted);

	if (known)
		return known;
	return error_new("%s is %s, not %s", name,
			 memchr(data, 0, MIN(size, TELLING_BYTES)) ? "binary data" : "text",
			 wanted);
}
