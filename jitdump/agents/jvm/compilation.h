// SPDX-License-Identifier: MIT
/* Ties the machine code of one compiled method to the lines of the code dump. */
#pragma once

#include "methods.h"
#include "perfcy-jitdump.h"

struct compilation {
	const struct method *method;
	const uint8_t *code;
	size_t size;
	const void *compile_info; /* as CompiledMethodLoad gives it */
};

void compilation_describe(const struct compilation *compilation, struct methods *methods,
			  struct perfcy_function *function);
