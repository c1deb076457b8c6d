// SPDX-License-Identifier: GPL-2.0-only
/* The instruction sets whose code perfcy can decode, and how files name them. */
#pragma once

enum architecture {
	ARCHITECTURE_OTHER, /* profiled by symbol and line, but not decoded or costed */
	ARCHITECTURE_X86_64,
	ARCHITECTURE_ARM64,
};

enum architecture architecture_of_host(void);
enum architecture architecture_from_elf_machine(unsigned machine);
/* From uname's, perf's or Debian's name for it. */
enum architecture architecture_from_name(const char *name);
/* "x86-64", "arm64" or "other". */
const char *architecture_name(enum architecture architecture);
