// SPDX-License-Identifier: GPL-2.0-only
/*
 * A model's events, metrics and metric groups.
 *
 * A search is started by one call and stepped by the matching _next(). What a step gives points
 * into the search and lasts until the next one. A text that the lists lack is "", never NULL.
 * Names are found in either case. A model that is not built in has nothing. A search needs no
 * freeing, and each thread may have its own.
 */
#pragma once

#include "pmu-tables/pmu_format.h"
#include "pmu-tables/store.h"

struct pmu_search {
	const struct store *store;
	enum pmu_section section;
	size_t model_bit;
	uint32_t next_row;
	char prefix[256];
	char row[STORE_ROW_SIZE];
};

struct pmu_event {
	const char *name;
	const char *pmu; /* "" for the core's, else "cpu_atom", "uncore_cha" */
	const char *encoding; /* "event=0xa3,umask=0x5,cmask=5" */
	const char *scale; /* a number and a unit: "64Bytes" */
	const char *compatible; /* a pattern for the identifier of a system PMU */
	const char *flags; /* letters of enum event_flag */
	const char *period; /* the vendor's advice for sampling */
	const char *topic;
	const char *errata;
	const char *description;
	const char *details;
};

/* A NULL name means all. One name may be on several PMUs. */
void pmu_events_search(struct pmu_search *search, size_t model, const char *name);
/*
 * The same among only the events that the model's metrics name, which are kept beside them.
 * They come without flags, period, topic, errata and descriptions.
 */
void pmu_metric_events_search(struct pmu_search *search, size_t model, const char *name);
bool pmu_event_next(struct pmu_search *search, struct pmu_event *event);
/*
 * The core event with this code on a PMU ("" unless the CPU is hybrid), a current one if there is.
 */
bool pmu_event_for_code(struct pmu_search *search, size_t model, const char *pmu,
			struct raw_code code, struct pmu_event *event);

struct pmu_metric {
	const char *name;
	const char *pmu; /* the one that it is about, if it says */
	const char *expression;
	const char *scale; /* "100%" */
	const char *compatible;
	uint32_t text_row;
};

void pmu_metrics_search(struct pmu_search *search, size_t model, const char *name);
bool pmu_metric_next(struct pmu_search *search, struct pmu_metric *metric);

struct pmu_group {
	const char *name;
	const char *members; /* names, separated by GROUP_SEPARATOR */
	uint32_t text_row;
};

void pmu_groups_search(struct pmu_search *search, size_t model, const char *name);
bool pmu_group_next(struct pmu_search *search, struct pmu_group *group);

/*
 * The rest of a metric or group. It is elsewhere in the store, because counting does not need it.
 */
struct pmu_texts {
	const char *description;
	const char *details;
	const char *groups; /* separated by semicolons */
	const char *threshold; /* an expression that is true when the value deserves attention */
	char row[STORE_ROW_SIZE];
};

void pmu_texts_read(const struct pmu_search *search, uint32_t text_row, struct pmu_texts *texts);
