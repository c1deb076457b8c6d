// SPDX-License-Identifier: GPL-2.0-only
/*
 * One process's region of counts, and what its counters stand for. The process can write anything
 * there at any time, so no index in it is trusted.
 */
#pragma once

#include "count/sites.h"

struct ledger_line {
	uint32_t site;
	uint32_t counter;
	struct instruction_price price;
};

/* Zeroed, it has no region. */
struct ledger {
	const struct count_region *region;
	VECTOR(struct ledger_line) lines;
};

/* Makes a region, empty or for a fork of the parent's process. The caller closes *memory. */
MUST_CHECK struct error *ledger_open(struct ledger *ledger, const struct ledger *parent,
				     int *memory);
/* Adds the counts to the sites, with the calls still under way as if they ended now. */
void ledger_harvest(const struct ledger *ledger, struct sites *sites);
void ledger_deinit(struct ledger *ledger);
