// SPDX-License-Identifier: GPL-2.0-only
/* The target for the JVM agent's reading of bytecode and constant pools. */
#include "fuzz.h"

#include "jitdump/agents/jvm/class_file.h"

FUZZ_TARGET(class_file, "code", "constants")
{
	CLEANUP(input_file_deinit) struct input_file file = { 0 };
	CLEANUP(input_file_deinit) struct input_file constants = { 0 };
	CLEANUP(constant_pool_deinit) struct constant_pool pool = { 0 };

	REQUIRE(succeeds(input_file_open(&file, "code")));
	if (succeeds(input_file_open(&constants, "constants")))
		constant_pool_init(&pool, (struct bytes){ constants.data, constants.size },
				   constants.size);
	struct bytes code = { file.data, file.size };
	size_t at = 0;

	for (; at < code.size; at += bytecode_length(code, at))
		bytecode_print(discarding_stream(), code, at, &pool);
	REQUIRE(at == code.size);
}
