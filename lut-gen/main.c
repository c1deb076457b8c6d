// SPDX-License-Identifier: GPL-2.0-only
#include "lut-gen/generate.h"
#include "lut-gen/harvest.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
	"Usage: lut-gen generate SOURCE OUTPUT [TABLE...]\n"
	"       lut-gen harvest x86-64|arm64 OUTPUT BINARY...\n"
	"\n"
	"generate  makes OUTPUT/ARCH/TABLE.lut from llvm-mca and from SOURCE/forms and\n"
	"          SOURCE/measured. LLVM_SUFFIX ends the names of LLVM's programs (default: -22).\n"
	"harvest   lists the forms that the binaries use, for SOURCE/forms.\n";

static void report(const char *line)
{
	fprintf(stderr, "lut-gen: %s\n", line);
}

static struct error *run_generate(char **arguments)
{
	return generate_tables(&(struct generation){ .source = arguments[0],
						     .output = arguments[1],
						     .llvm_suffix = getenv("LLVM_SUFFIX") ?: "-22",
						     .names = arguments + 2,
						     .report = report });
}

static struct error *run_harvest(char **arguments)
{
	enum architecture architecture = architecture_from_name(arguments[0]);
	CLEANUP(decoder_destroy_at) struct decoder *decoder = NULL;
	CLEANUP(forms_deinit) struct forms forms = { 0 };

	TRY(decoder_create(architecture, &decoder));
	for (char **path = arguments + 2; *path; path++)
		TRY(harvest_binary(&forms, decoder, architecture, *path));
	return harvest_write(&forms, arguments[1]);
}

static const struct {
	const char *name;
	int least_arguments;
	int most_arguments;
	struct error *(*run)(char **arguments);
} commands[] = {
	{ "generate", 2, INT32_MAX, run_generate },
	{ "harvest", 3, INT32_MAX, run_harvest },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0 ||
		    argc - 2 < commands[i].least_arguments || argc - 2 > commands[i].most_arguments)
			continue;
		CLEANUP(error_destroy_at) struct error *error = commands[i].run(argv + 2);

		if (error)
			report(error->message);
		return !error ? 0 : error->is_usage ? 2 : 1;
	}
	bool wants_help = argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));

	fputs(usage, wants_help ? stdout : stderr);
	return wants_help ? 0 : 2;
}
