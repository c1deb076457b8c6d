// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts samples into the profile's forest.
 *
 * Each frame needs several searches in tables too large for the CPU's caches, and waiting for
 * memory is most of the work. So samples go through in batches, one kind of search at a time, and
 * each stage starts the loads of the next. Only the frames that differ from the thread's last
 * sample are searched for at all.
 */
#pragma once

#include "profile/load.h"
#include "profile/resolver.h"
#include "record/speed_log.h"

struct tally;

/* All three must outlast it. */
struct tally *tally_create(struct resolver *resolver, const struct load_options *options,
			   const struct speed_log *speeds);
/* is_again is for a sample's later events, whose stack has been read. It keeps nothing of it. */
void tally_add(struct tally *tally, const struct sample *sample, uint32_t event, uint64_t weight,
	       bool is_again);
/* Only then is every sample in the profile. */
void tally_destroy(struct tally *tally);
