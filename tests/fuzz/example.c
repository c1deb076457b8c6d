// SPDX-License-Identifier: GPL-2.0-only
/* The target for stackvm's programs. They are parsed, checked and compiled, but never run. */
#include "fuzz.h"

#include "jitdump/example/stackvm.h"

#include <setjmp.h>
#include <string.h>

static jmp_buf refusal;

void fuzz_exit(int status)
{
	funlockfile(stderr);
	longjmp(refusal, 1);
}

static bool is_accepted(struct program *program)
{
	if (setjmp(refusal))
		return false;
	parse(program, "program.svm");
	for (size_t i = 0; i < program->function_count; i++)
		verify(program, &program->functions[i]);
	return true;
}

FUZZ_TARGET(stackvm, "program.svm")
{
	CLEANUP(input_file_deinit) struct input_file text = { 0 };
	CLEANUP(program_deinit) struct program program = { 0 };
	FILE *messages = stderr;

	REQUIRE(succeeds(input_file_open(&text, "program.svm")));
	/* It refuses these before parsing, and leaves the file for its exit to close. */
	if (!text.size || memchr(text.data, 0, text.size))
		return;
	stderr = discarding_stream();
	bool is_sound = is_accepted(&program);

	stderr = messages;
	if (is_sound)
		compile(&program, NULL);
}
