// SPDX-License-Identifier: GPL-2.0-only
#include "pmu-tables/pmu_models.h"

#include "pmu-tables/store.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t pmu_model_count(void)
{
	return catalogue_count(CATALOGUE_MODELS);
}

const char *pmu_model_name(size_t model)
{
	return catalogue_at(CATALOGUE_MODELS, model).second;
}

const char *pmu_model_architecture(size_t model)
{
	return catalogue_at(CATALOGUE_MODELS, model).first;
}

bool pmu_model_is_built_in(size_t model)
{
	return store_for("pmu", pmu_model_architecture(model));
}

bool pmu_model_is_system(size_t model)
{
	return strcmp(basename(pmu_model_name(model)), "sys") == 0;
}

bool matches_whole(const char *pattern, const char *text)
{
	size_t literal = strcspn(pattern, "\\^$.[(|*+?{");
	regmatch_t match;
	regex_t compiled;

	/* Compiling is slow, and most patterns already differ in their plain start. */
	if (!pattern[literal] || strchr("[(", pattern[literal])) {
		if (strncasecmp(pattern, text, literal) != 0)
			return false;
	}
	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE) != 0)
		return false;
	bool is_found = regexec(&compiled, text, 1, &match, 0) == 0;

	regfree(&compiled);
	return is_found && match.rm_so == 0 && !text[match.rm_eo];
}

/* Reads "N,N,...", and says whether the text was just that many numbers. */
static bool read_decimals(const char *text, unsigned long *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		numbers[i] = strtoul(text, &end, 10);
		if (end == text || *end != (i + 1 < count ? ',' : 0))
			return false;
		text = end + 1;
	}
	return true;
}

/* On x86 and POWER a perf.data header spells the id otherwise than the map files do. */
static void respell(const char *cpu_id, char *text, size_t size)
{
	const char *comma = strchr(cpu_id, ',');
	unsigned long numbers[3];

	if (read_decimals(cpu_id, numbers, 2))
		snprintf(text, size, "0x%04lx%04lx", numbers[0], numbers[1]);
	else if (comma && read_decimals(comma + 1, numbers, 3))
		snprintf(text, size, "%.*s-%lu-%lX-%lX", (int)(comma - cpu_id), cpu_id, numbers[0],
			 numbers[1], numbers[2]);
	else
		snprintf(text, size, "%s", cpu_id);
}

/* Arm's MIDR: the same part, in that variant and revision or a later one. */
static bool read_midr(const char *text, unsigned long long *part, unsigned long long *release)
{
	const unsigned long long release_bits = 0x00f0000f, architecture_bits = 0x000f0000;
	char *end;
	unsigned long long midr = strtoull(text, &end, 16);

	*part = midr & ~release_bits;
	*release = midr & release_bits;
	return !*end && midr >> 24 && (midr & architecture_bits) == architecture_bits;
}

bool cpu_id_matches(const char *cpu_id, const char *pattern)
{
	unsigned long long parts[2], releases[2];
	char text[128];
	size_t dashes = 0;

	if (read_midr(pattern, &parts[0], &releases[0]))
		return read_midr(cpu_id, &parts[1], &releases[1]) && parts[0] == parts[1] &&
		       releases[1] >= releases[0];
	respell(cpu_id, text, sizeof(text));
	if (matches_whole(pattern, text))
		return true;
	/* Most x86 patterns leave out the stepping. */
	for (const char *letter = text; *letter; letter++)
		dashes += *letter == '-';
	if (dashes != 3)
		return false;
	*strrchr(text, '-') = 0;
	return matches_whole(pattern, text);
}

bool pmu_model_for_cpu_id(const char *cpu_id, size_t *model)
{
	for (size_t i = 0; i < catalogue_count(CATALOGUE_CPU_IDS); i++) {
		struct catalogue_pair line = catalogue_at(CATALOGUE_CPU_IDS, i);

		if (cpu_id_matches(cpu_id, line.first)) {
			*model = strtoul(line.second, NULL, 10);
			return true;
		}
	}
	return false;
}
