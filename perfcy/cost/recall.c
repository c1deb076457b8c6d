// SPDX-License-Identifier: GPL-2.0-only
#include "cost/recall.h"

#include <string.h>

#define OFFERS_BEFORE_KEEPING 10000
#define ENTRY_COUNT 8192
#define START_COUNT 16384
/* An instruction's size nearly always follows from so many of its first bytes. */
#define START_BYTES 3

struct recall_tables {
	uint8_t sizes[START_COUNT]; /* of the last instruction with each start; only a guess */
	struct recalled {
		uint8_t bytes[LONGEST_INSTRUCTION];
		char mnemonic[17];
		char operands[64];
		struct decoded decoded;
	} entries[ENTRY_COUNT];
};

static uint8_t *size_guess(struct recall_tables *tables, const uint8_t *bytes)
{
	uint32_t start = 0;

	memcpy(&start, bytes, START_BYTES);
	return &tables->sizes[hash_pair(start, 0) % START_COUNT];
}

static struct recalled *entry_of(struct recall_tables *tables, const uint8_t *bytes, size_t size)
{
	return &tables->entries[hash_bytes(bytes, size) % ENTRY_COUNT];
}

bool recall_find(const struct recall *recall, const uint8_t *bytes, size_t size,
		 struct decoded *decoded)
{
	if (!recall->tables || size < LONGEST_INSTRUCTION)
		return false;
	size_t guess = *size_guess(recall->tables, bytes);
	const struct recalled *entry = entry_of(recall->tables, bytes, guess);

	if (!guess || entry->decoded.size != guess || memcmp(entry->bytes, bytes, guess) != 0)
		return false;
	*decoded = entry->decoded;
	return true;
}

void recall_offer(struct recall *recall, const uint8_t *bytes, size_t size,
		  const struct decoded *decoded)
{
	if (++recall->offers < OFFERS_BEFORE_KEEPING || size < LONGEST_INSTRUCTION)
		return;
	recall->tables = recall->tables ?: xcalloc(1, sizeof(*recall->tables));
	struct recalled *entry = entry_of(recall->tables, bytes, decoded->size);

	if (strlen(decoded->mnemonic) >= sizeof(entry->mnemonic) ||
	    strlen(decoded->operands) >= sizeof(entry->operands))
		return;
	*size_guess(recall->tables, bytes) = decoded->size;
	memcpy(entry->bytes, bytes, sizeof(entry->bytes));
	entry->decoded = *decoded;
	entry->decoded.mnemonic = strcpy(entry->mnemonic, decoded->mnemonic);
	entry->decoded.operands = strcpy(entry->operands, decoded->operands);
}

void recall_deinit(struct recall *recall)
{
	free(TAKE(recall->tables));
}
