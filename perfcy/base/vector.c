// SPDX-License-Identifier: GPL-2.0-only
#include "base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 4;

	*capacity = MAX(wanted, grown);
	return xreallocarray(items, *capacity, item_size);
}
