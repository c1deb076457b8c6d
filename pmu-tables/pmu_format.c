// SPDX-License-Identifier: GPL-2.0-only
/* Compiled into both the packer and the library, so that the two agree. */
#include "pmu-tables/pmu_format.h"

#include <stdlib.h>
#include <string.h>

void split_fields(char *row, const char **fields, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		fields[i] = row ? strsep(&row, "\t") : "";
}

/* Only x86 has more than an event number, and its event select register fixes where they go. */
static const struct raw_term {
	const char *start;
	bool is_config1;
	unsigned shift;
} raw_terms[] = {
	{ "event=" },
	{ "config=" },
	{ "umask=", .shift = 8 },
	{ "edge=", .shift = 18 },
	{ "any=", .shift = 21 },
	{ "inv=", .shift = 23 },
	{ "cmask=", .shift = 24 },
	{ "offcore_rsp=", .is_config1 = true },
	{ "ldlat=", .is_config1 = true },
	{ "frontend=", .is_config1 = true },
};

static bool add_term(const char *text, struct raw_code *code)
{
	for (size_t i = 0; i < sizeof(raw_terms) / sizeof(*raw_terms); i++) {
		const struct raw_term *term = &raw_terms[i];

		if (strncmp(text, term->start, strlen(term->start)) != 0)
			continue;
		*(term->is_config1 ? &code->config1 : &code->config) |=
			strtoull(text + strlen(term->start), NULL, 0) << term->shift;
		return true;
	}
	return false;
}

bool raw_code_of(const char *architecture, const char *pmu, const char *encoding,
		 struct raw_code *code)
{
	*code = (struct raw_code){ 0 };
	if (*pmu && strncmp(pmu, "cpu", 3) != 0)
		return false;
	for (const char *term = encoding; *term; term += strcspn(term, ","), term += *term == ',') {
		if (!add_term(term, code))
			return false;
		/* AMD's event numbers have twelve bits, the top four of them far from the rest. */
		if (term == encoding && strcmp(architecture, "x86") == 0)
			code->config = (code->config & 0xff) | (code->config >> 8 << 32);
	}
	return true;
}

uint32_t raw_code_bucket(struct raw_code code, uint32_t bucket_count)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t hash = ((code.config * golden_ratio >> 17) + code.config1) * golden_ratio;

	return (hash >> 32) % bucket_count;
}
