// SPDX-License-Identifier: GPL-2.0-only
#include "pmu-tables/pmu_events.h"

#include "pmu-tables/pmu_models.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With a kind, among the model's rows of PMU_METRICS; with 0, among all events. */
static void start(struct pmu_search *search, size_t model, char kind, const char *name)
{
	char *prefix = search->prefix;
	size_t room = sizeof(search->prefix);

	search->store = store_for("pmu", pmu_model_architecture(model));
	search->section = kind ? PMU_METRICS : PMU_EVENTS;
	search->model_bit = catalogue_rank(CATALOGUE_MODELS, model);
	prefix[0] = 0;
	size_t length = kind ? snprintf(prefix, room, PMU_ROW_PREFIX, search->model_bit, kind) : 0;

	if (name && length + snprintf(prefix + length, room - length, "%s\t", name) >= room)
		search->store = NULL;
	for (; *prefix; prefix++)
		*prefix = tolower((unsigned char)*prefix);
	if (search->store)
		search->next_row = store_seek(search->store, search->section, search->prefix);
}

static bool next_fields(struct pmu_search *search, const char **fields, unsigned count)
{
	size_t kind_length = search->section == PMU_METRICS ? strlen("00k") : 0;

	if (!search->store ||
	    !store_read(search->store, search->section, search->next_row, search->row,
			sizeof(search->row)) ||
	    strncmp(search->row, search->prefix, strlen(search->prefix)) != 0)
		return false;
	search->next_row++;
	split_fields(search->row + kind_length, fields, count);
	return true;
}

void pmu_events_search(struct pmu_search *search, size_t model, const char *name)
{
	start(search, model, 0, name);
}

void pmu_metric_events_search(struct pmu_search *search, size_t model, const char *name)
{
	start(search, model, PMU_ROW_EVENT, name);
}

bool pmu_event_next(struct pmu_search *search, struct pmu_event *event)
{
	const char *fields[EVENT_FIELD_COUNT];

	do {
		if (!next_fields(search, fields, EVENT_FIELD_COUNT))
			return false;
	} while (search->section == PMU_EVENTS &&
		 !(strtoull(fields[EVENT_MODELS], NULL, 16) >> search->model_bit & 1));
	*event = (struct pmu_event){
		.name = fields[EVENT_NAME],
		.pmu = fields[EVENT_PMU],
		.encoding = fields[EVENT_ENCODING],
		.scale = fields[EVENT_SCALE],
		.compatible = fields[EVENT_COMPATIBLE],
		.flags = fields[EVENT_FLAGS],
		.period = fields[EVENT_PERIOD],
		.topic = fields[EVENT_TOPIC],
		.errata = fields[EVENT_ERRATA],
		.description = fields[EVENT_DESCRIPTION],
		.details = fields[EVENT_DETAILS],
	};
	return true;
}

/* Starts a search for the name that this row has. */
static void start_at(struct pmu_search *search, uint32_t row)
{
	search->next_row = row;
	store_read(search->store, PMU_EVENTS, row, search->row, sizeof(search->row));
	snprintf(search->prefix, sizeof(search->prefix), "%.*s",
		 (int)strcspn(search->row, "\t") + 1, search->row);
}

bool pmu_event_for_code(struct pmu_search *search, size_t model, const char *pmu,
			struct raw_code code, struct pmu_event *event)
{
	const char *architecture = pmu_model_architecture(model);
	const struct store *store = store_for("pmu", architecture);
	uint32_t bucket_count = store ? store_row_count(store, PMU_RAW_BUCKETS) : 0;
	uint32_t deprecated_row = UINT32_MAX;
	char bucket[STORE_ROW_SIZE];
	struct raw_code found;

	if (!bucket_count)
		return false;
	store_read(store, PMU_RAW_BUCKETS, raw_code_bucket(code, bucket_count), bucket,
		   sizeof(bucket));
	search->store = store;
	search->section = PMU_EVENTS;
	search->model_bit = catalogue_rank(CATALOGUE_MODELS, model);
	for (char *rest = bucket; *rest;) {
		start_at(search, strtoul(rest, &rest, 10));
		while (pmu_event_next(search, event)) {
			if ((*event->pmu && strcmp(event->pmu, pmu) != 0) ||
			    !raw_code_of(architecture, event->pmu, event->encoding, &found) ||
			    found.config != code.config || found.config1 != code.config1)
				continue;
			if (!strchr(event->flags, EVENT_IS_DEPRECATED))
				return true;
			deprecated_row = search->next_row - 1;
		}
	}
	if (deprecated_row == UINT32_MAX)
		return false;
	start_at(search, deprecated_row);
	return pmu_event_next(search, event);
}

void pmu_metrics_search(struct pmu_search *search, size_t model, const char *name)
{
	start(search, model, PMU_ROW_METRIC, name);
}

bool pmu_metric_next(struct pmu_search *search, struct pmu_metric *metric)
{
	const char *fields[METRIC_FIELD_COUNT];

	if (!next_fields(search, fields, METRIC_FIELD_COUNT))
		return false;
	*metric = (struct pmu_metric){
		.name = fields[*fields[METRIC_NAME] ? METRIC_NAME : METRIC_KEY],
		.pmu = fields[METRIC_PMU],
		.expression = fields[METRIC_EXPRESSION],
		.scale = fields[METRIC_SCALE],
		.compatible = fields[METRIC_COMPATIBLE],
		.text_row = strtoul(fields[METRIC_TEXT_ROW], NULL, 10),
	};
	return true;
}

void pmu_groups_search(struct pmu_search *search, size_t model, const char *name)
{
	start(search, model, PMU_ROW_GROUP, name);
}

bool pmu_group_next(struct pmu_search *search, struct pmu_group *group)
{
	const char *fields[GROUP_FIELD_COUNT];

	if (!next_fields(search, fields, GROUP_FIELD_COUNT))
		return false;
	*group = (struct pmu_group){
		.name = fields[*fields[GROUP_NAME] ? GROUP_NAME : GROUP_KEY],
		.members = fields[GROUP_MEMBERS],
		.text_row = strtoul(fields[GROUP_TEXT_ROW], NULL, 10),
	};
	return true;
}

void pmu_texts_read(const struct pmu_search *search, uint32_t text_row, struct pmu_texts *texts)
{
	const char *fields[TEXT_FIELD_COUNT];

	texts->row[0] = 0;
	store_read(search->store, PMU_METRIC_TEXTS, text_row, texts->row, sizeof(texts->row));
	split_fields(texts->row, fields, TEXT_FIELD_COUNT);
	texts->description = fields[TEXT_DESCRIPTION];
	texts->details = fields[TEXT_DETAILS];
	texts->groups = fields[TEXT_GROUPS];
	texts->threshold = fields[TEXT_THRESHOLD];
}
