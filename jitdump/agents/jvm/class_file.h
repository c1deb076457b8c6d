// SPDX-License-Identifier: MIT
/* Java bytecode and constant pools as text. Whatever is out of bounds is printed as "?". */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Bytes in the class file's order, big-endian. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

/* The number of the given width at an offset, or 0 past the end. */
static inline uint64_t bytes_number(struct bytes bytes, size_t at, size_t width)
{
	uint64_t number = 0;

	for (size_t i = 0; at + width <= bytes.size && i < width; i++)
		number = number << 8 | bytes.data[at + i];
	return number;
}

/* Zeroed, it is empty. It does not own the bytes. */
struct constant_pool {
	struct bytes bytes;
	uint32_t *offsets; /* of each entry's contents, which follow its tag; 0 for none */
	size_t count;
};

void constant_pool_init(struct constant_pool *pool, struct bytes bytes, size_t count);
/* "java.lang.Math.sqrt(double)", "Point.x", "42" or a quoted string. */
void constant_pool_print(FILE *out, const struct constant_pool *pool, size_t index);
void constant_pool_deinit(struct constant_pool *pool);

/* "java.lang.String" for "Ljava/lang/String;" or "java/lang/String", and "int[]" for "[I". */
void print_class_name(FILE *out, struct bytes name);
/* "(int, String)" for "(ILjava/lang/String;)V". */
void print_parameters(FILE *out, struct bytes descriptor);
/* Control characters become \xNN, so that it stays on one line. */
void print_text(FILE *out, struct bytes text);

/* At least 1, and never past the end of the code. */
size_t bytecode_length(struct bytes code, size_t at);
/* "idiv", or with operands "iinc: 2, 1". */
void bytecode_print(FILE *out, struct bytes code, size_t at, const struct constant_pool *pool);
