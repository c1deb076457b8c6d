// SPDX-License-Identifier: GPL-2.0-only
/* From an attribute back to a name. */
#include "record/generic_event.h"

char *event_name_for_attr(const struct perf_event_attr *attr, const char *cpu_id)
{
	const struct generic_event *generic = generic_event_for(attr->type, attr->config);

	return generic ? xstrdup(generic->name) : xasprintf("r%llx", attr->config);
}
