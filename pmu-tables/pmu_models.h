// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CPU models that the kernel source had event lists for, built in or not, numbered from 0.
 * Nothing here decompresses anything. Safe from any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

size_t pmu_model_count(void);
const char *pmu_model_name(size_t model); /* its folder: "alderlake", "arm/neoverse-n1" */
const char *pmu_model_architecture(size_t model); /* its LUT_ARCH */
bool pmu_model_is_built_in(size_t model);
/* Whether it is a chip's system PMUs, which are told by their identifier and not by a CPU id. */
bool pmu_model_is_system(size_t model);

/* Takes an id as PERF_CPUID or a perf.data header has it. False if no model has that id. */
bool pmu_model_for_cpu_id(const char *cpu_id, size_t *model);
/* Whether the id fits one line's pattern of a map file. */
bool cpu_id_matches(const char *cpu_id, const char *pattern);
/* Whether an extended regular expression matches all of the text, in either case. */
bool matches_whole(const char *pattern, const char *text);
