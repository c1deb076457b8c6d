// SPDX-License-Identifier: GPL-2.0-only
/* Runs every registered test. CK_RUN_SUITE=test_text.c picks one file's. */
#include "base/arena.h"
#include "base/file.h"
#include "test.h"

#include <unistd.h>

#define TIMEOUT_SECONDS 120

static VECTOR(struct registered {
	const TTest *test;
	int count;
}) tests;

static struct arena paths;
static char *root;

void test_register(const TTest *test, int count)
{
	VECTOR_PUSH(&tests, (struct registered){ test, count });
}

const char *test_path(const char *name)
{
	const char *folder = arena_printf(&paths, "%s/%d", root, getpid());

	mkdir(folder, 0700);
	return arena_printf(&paths, "%s/%s", folder, name);
}

static SRunner *create_runner(void)
{
	SRunner *runner = srunner_create(NULL);
	const char *file = "";
	TCase *cases = NULL;

	VECTOR_FOR_EACH (entry, &tests) {
		if (strcmp(entry->test->file, file) != 0) {
			file = entry->test->file;
			Suite *suite = suite_create(path_basename(file));

			cases = tcase_create("all");
			tcase_set_timeout(cases, TIMEOUT_SECONDS);
			suite_add_tcase(suite, cases);
			srunner_add_suite(runner, suite);
		}
		tcase_add_loop_test(cases, entry->test, 0, entry->count);
	}
	return runner;
}

int main(void)
{
	const char *temporary = getenv("TMPDIR");

	root = mkdtemp(arena_printf(&paths, "%s/perfcy-unit-XXXXXX", temporary ?: "/tmp"));
	if (!root) {
		perror("cannot make a temporary folder");
		return EXIT_FAILURE;
	}
	SRunner *runner = create_runner();

	srunner_run_all(runner, CK_ENV);
	bool has_passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;

	srunner_free(runner);
	remove_tree(root);
	return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
