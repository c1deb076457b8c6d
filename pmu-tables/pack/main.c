// SPDX-License-Identifier: GPL-2.0-only
/* The packer, which the build runs to write one store to standard output. */
#include "pmu-tables/pack/cost.h"
#include "pmu-tables/pack/pmu_rows.h"
#include "pmu-tables/pack/pmu_source.h"
#include "pmu-tables/pack/store_writer.h"
#include "pmu-tables/store_format.h"

#include <errno.h>
#include <string.h>

static const char usage[] = "usage: pack catalogue COST-FOLDER PMU-FOLDER\n"
			    "       pack cost|pmu FOLDER ARCHITECTURE zstd|none";

static void pack_catalogue(const char *cost_folder, const char *pmu_folder)
{
	struct rows catalogue[CATALOGUE_SECTION_COUNT] = { 0 };

	catalogue_cost_tables(cost_folder, catalogue);
	catalogue_models(pmu_folder, catalogue);
	write_store(stdout, "catalogue", catalogue, CATALOGUE_SECTION_COUNT, false);
}

static void pack_tables(const char *kind, const char *folder, const char *architecture,
			const char *compression)
{
	bool compress = strcmp(compression, "zstd") == 0;
	struct rows *sections;
	size_t count;

	if (!compress && strcmp(compression, "none") != 0)
		die("%s", usage);
	if (strcmp(kind, "cost") == 0)
		sections = cost_sections(folder, architecture, &count);
	else if (strcmp(kind, "pmu") == 0)
		sections = pmu_sections(folder, architecture, &count);
	else
		die("%s", usage);
	write_store(stdout, text_of("%s-%s", kind, architecture), sections, count, compress);
}

int main(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], "catalogue") == 0)
		pack_catalogue(argv[2], argv[3]);
	else if (argc == 5)
		pack_tables(argv[1], argv[2], argv[3], argv[4]);
	else
		die("%s", usage);
	if (fflush(stdout) != 0 || ferror(stdout))
		die("cannot write the store: %s", strerror(errno));
	return 0;
}
