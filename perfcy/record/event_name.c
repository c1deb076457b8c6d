// SPDX-License-Identifier: GPL-2.0-only
/* From an attribute back to a name, with no help from this machine's sysfs. */
#include "base/text.h"
#include "pmu-tables/pmu_events.h"
#include "pmu-tables/pmu_models.h"
#include "record/generic_event.h"

#include <string.h>

/* The kernel ignores what a user copies from Intel's or AMD's manual for these: USR, OS, INT, EN.
 */
#define X86_CONTROL_BITS 0x530000ull

static bool is_core_pmu(const char *name)
{
	return text_starts_with(name, "cpu") || text_starts_with(name, "armv");
}

static char *name_from_tables(const struct perf_event_attr *attr, const char *cpu_id,
			      const char *pmu)
{
	struct raw_code code = { attr->config, attr->config1 };
	struct pmu_search search;
	struct pmu_event event;
	size_t model;

	if (!cpu_id || !(pmu ? is_core_pmu(pmu) : attr->type == PERF_TYPE_RAW) ||
	    !pmu_model_for_cpu_id(cpu_id, &model))
		return NULL;
	if (strcmp(pmu_model_architecture(model), "x86") == 0)
		code.config &= ~X86_CONTROL_BITS;
	/* On a hybrid CPU the raw type is the large core's. */
	if (!pmu || strcmp(pmu, "cpu") == 0)
		pmu = strcmp(pmu_model_architecture(model), "s390") == 0 ? "cpum_cf" : "cpu_core";
	if (!pmu_event_for_code(&search, model, pmu, code, &event))
		return NULL;
	if (text_starts_with(event.pmu, "cpu_"))
		return xasprintf("%s/%s/", event.pmu, event.name);
	return xstrdup(event.name);
}

char *event_name_on_pmu(const struct perf_event_attr *attr, const char *cpu_id, const char *pmu)
{
	bool names_core = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
	const struct generic_event *generic =
		generic_event_for(attr->type, names_core ? (uint32_t)attr->config : attr->config);

	if (generic && names_core && attr->config >> PERF_PMU_TYPE_SHIFT && pmu)
		return xasprintf("%s/%s/", pmu, generic->name);
	if (generic)
		return xstrdup(generic->name);
	char *name = name_from_tables(attr, cpu_id, pmu);

	if (name)
		return name;
	if (attr->type == PERF_TYPE_RAW)
		return xasprintf("r%llx", attr->config);
	if (pmu)
		return xasprintf("%s/config=%#llx/", pmu, attr->config);
	return xasprintf("type%u/config=%#llx/", attr->type, attr->config);
}

char *event_name_for_attr(const struct perf_event_attr *attr, const char *cpu_id)
{
	return event_name_on_pmu(attr, cpu_id, NULL);
}
