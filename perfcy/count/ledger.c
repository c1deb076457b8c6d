// SPDX-License-Identifier: GPL-2.0-only
#include "count/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void copy_all_but_counters(struct count_region *to, const struct count_region *from)
{
	memcpy(to, from, offsetof(struct count_region, counters));
	memcpy(to->arcs, from->arcs, MIN(to->arc_count, COUNT_MOST_ARCS) * sizeof(to->arcs[0]));
	memcpy(to->frames, from->frames,
	       MIN(to->frame_count, COUNT_MOST_FRAMES) * sizeof(to->frames[0]));
}

struct error *ledger_open(struct ledger *ledger, const struct ledger *parent, int *memory)
{
	struct count_region *region = MAP_FAILED;
	struct rlimit limit;

	/* Going past the limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(*region))
		return error_new("counting needs a file size limit (ulimit -f) of at least %zu MB",
				 (sizeof(*region) >> 20) + 1);
	*memory = memfd_create("perfcy-counts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*memory >= 0 && ftruncate(*memory, sizeof(*region)) == 0 &&
	    fcntl(*memory, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
		region =
			mmap(NULL, sizeof(*region), PROT_READ | PROT_WRITE, MAP_SHARED, *memory, 0);
	if (region == MAP_FAILED)
		return error_errno(errno, "cannot make memory for a process's counts");
	ledger->region = region;
	if (parent) {
		copy_all_but_counters(region, parent->region);
		VECTOR_FOR_EACH (line, &parent->lines)
			VECTOR_PUSH(&ledger->lines, *line);
	}
	return NULL;
}

static void harvest_line(const struct count_region *region, const struct ledger_line *line,
			 struct sites *sites)
{
	const struct instruction_price *price = &line->price;
	uint64_t runs = region->counters[line->counter];
	uint64_t repeats = price->is_repeated ? MIN(region->counters[line->counter + 1], runs) : 0;
	uint64_t repeats_cy = (unsigned __int128)repeats * price->repeat_cy >> COUNT_FRACTION_BITS;

	count_cost_add(&sites->all.items[line->site].cost,
		       (struct count_cost){ runs, (runs - repeats) * price->cy + repeats_cy });
	if (price->is_unknown)
		sites->unknown_instructions += runs;
}

static void harvest_open_calls(const struct count_region *region, uint32_t index,
			       struct sites *sites)
{
	struct count_thread thread = region->threads[index];

	if (thread.first_frame > COUNT_MOST_FRAMES ||
	    thread.depth > COUNT_MOST_FRAMES - thread.first_frame)
		return;
	if (index == region->running_thread)
		count_add_pending(&thread.total, region->pending);
	while (thread.depth--) {
		struct count_frame frame = region->frames[thread.first_frame + thread.depth];

		if (frame.kind == FRAME_SIGNAL)
			thread.total = frame.entry;
		/*
		 * A process that is still running may have begun the frame after we read its total.
		 */
		if (!frame.is_outermost || !frame.arc || frame.arc >= COUNT_MOST_ARCS ||
		    frame.entry.instructions > thread.total.instructions)
			continue;
		sites_add_arc(
			sites,
			&(struct count_arc){
				region->arcs[frame.arc].from, region->arcs[frame.arc].to,
				.cost = { thread.total.instructions - frame.entry.instructions,
					  thread.total.cy - frame.entry.cy } });
	}
}

void ledger_harvest(const struct ledger *ledger, struct sites *sites)
{
	const struct count_region *region = ledger->region;
	uint32_t arc_count = region->arc_count;

	for (uint32_t i = 1; i < MIN(arc_count, COUNT_MOST_ARCS); i++) {
		struct count_arc arc = region->arcs[i];

		sites_add_arc(sites, &arc);
	}
	for (uint32_t i = 0; i < COUNT_MOST_THREADS; i++)
		harvest_open_calls(region, i, sites);
	VECTOR_FOR_EACH (line, &ledger->lines)
		harvest_line(region, line, sites);
}

void ledger_deinit(struct ledger *ledger)
{
	if (ledger->region)
		munmap((void *)ledger->region, sizeof(*ledger->region));
	VECTOR_DEINIT(&ledger->lines);
	ledger->region = NULL;
}
