// SPDX-License-Identifier: GPL-2.0-only
/* Turns a recording's addresses into a profile's locations, naming each distinct one once. */
#pragma once

#include "profile/mapped_binary.h"
#include "profile/process_jit.h"

struct resolver {
	struct profile *profile;
	const struct recording *recording;
	struct processes *processes;
	struct process_jit jit;
	enum origin { MADE_HERE, MADE_ELSEWHERE, MADE_ANYWHERE } origin;
	struct mapped_binaries binaries;

	struct pair_table address_keys;
	VECTOR(struct resolved_address) addresses;
	struct pair_table function_keys;
	VECTOR(struct function *) functions;
	bool lumps_kernel;
	bool is_by_function; /* so every address has the location of its function's start */
	struct pair_table granule_keys;
	VECTOR(struct resolved_granule) granules;
	struct kernel *kernel;
	const char *kernel_problem;
	VECTOR(const char *) advice; /* by image, for its unnamed anonymous code; or NULL */
};

struct resolved_address {
	struct period valid; /* when the address means this */
	uint32_t location;
	uint32_t entry; /* the location of its function's start */
	bool is_mapped;
};

/* The three must outlast the resolver. */
void resolver_init(struct resolver *resolver, struct profile *profile,
		   const struct recording *recording, struct processes *processes);
void resolver_deinit(struct resolver *resolver);

/* Pass processes->kernel as the image of a kernel address. The result lasts until the next call. */
NEVER_NULL const struct resolved_address *
resolver_find(struct resolver *resolver, struct image *image, uint64_t address, uint64_t time);
