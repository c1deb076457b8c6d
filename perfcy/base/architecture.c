// SPDX-License-Identifier: GPL-2.0-only
#include "base/architecture.h"

#include "base/memory.h"

#include <elf.h>
#include <strings.h>

static const struct {
	unsigned elf_machine;
	const char *names[4];
} architectures[] = {
	[ARCHITECTURE_OTHER] = { EM_NONE, { "other" } },
	[ARCHITECTURE_X86_64] = { EM_X86_64, { "x86-64", "x86_64", "amd64" } },
	[ARCHITECTURE_ARM64] = { EM_AARCH64, { "arm64", "aarch64" } },
};

enum architecture architecture_of_host(void)
{
#if defined(__x86_64__)
	return ARCHITECTURE_X86_64;
#elif defined(__aarch64__)
	return ARCHITECTURE_ARM64;
#else
	return ARCHITECTURE_OTHER;
#endif
}

enum architecture architecture_from_elf_machine(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].elf_machine == machine)
			return i;
	return ARCHITECTURE_OTHER;
}

enum architecture architecture_from_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		for (const char *const *known = architectures[i].names; *known; known++)
			if (strcasecmp(*known, name) == 0)
				return i;
	return ARCHITECTURE_OTHER;
}

const char *architecture_name(enum architecture architecture)
{
	return architectures[architecture].names[0];
}
