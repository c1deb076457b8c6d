// SPDX-License-Identifier: GPL-2.0-only
#include "record/event_resolve.h"

#include "record/event_terms.h"
#include "record/generic_event.h"

#include <string.h>

static struct event_choice *add_event(struct event_list *list, uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = { .type = type, .config = config, .exclude_guest = 1 };

	return VECTOR_PUSH(&list->events, (struct event_choice){ .attr = attr, .scale = 1 });
}

static struct error *apply_terms(struct span terms, const struct pmu *pmu,
				 struct event_choice *event)
{
	for (struct term term; term_next(&terms, &term);)
		TRY(term_apply(term, pmu, event));
	return NULL;
}

struct error *event_resolve(struct event_list *list, const char *head, struct span terms)
{
	const struct generic_event *generic = generic_event_named(head);
	uint64_t config;

	if (generic && !generic->tool)
		return apply_terms(terms, NULL, add_event(list, generic->type, generic->config));
	if (is_raw_event(span_of(head), &config))
		return apply_terms(terms, NULL, add_event(list, PERF_TYPE_RAW, config));
	return error_usage("there is no such event");
}
