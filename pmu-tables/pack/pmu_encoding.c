// SPDX-License-Identifier: GPL-2.0-only
/* The correspondences in these tables are those that perf's jevents.py applies. */
#include "pmu-tables/pack/pmu_encoding.h"

#include "pmu-tables/pack/pmu_source.h"
#include "pmu-tables/pmu_format.h"

#include <stdlib.h>
#include <string.h>

/* Each of these tables ends with a zeroed row. */
struct translation {
	const char *from;
	const char *to;
};

static const struct translation unit_names[] = {
	{ "CBO", "uncore_cbox" },
	{ "QPI LL", "uncore_qpi" },
	{ "SBO", "uncore_sbox" },
	{ "iMPH-U", "uncore_arb" },
	{ "UPI LL", "uncore_upi" },
	{ "CPU-M-CF", "cpum_cf" },
	{ "CPU-M-SF", "cpum_sf" },
	{ "PAI-CRYPTO", "pai_crypto" },
	{ "PAI-EXT", "pai_ext" },
	{ "L3PMC", "amd_l3" },
	{ "DFPMC", "amd_df" },
	{ "UMCPMC", "amd_umc" },
	{ 0 },
};

/* Units that start so are already the kernel's name. Any other gains "uncore_". */
static const char *const kernel_unit_starts[] = { "cpu_", "hisi_", "imx", "ali_", "arm_", NULL };

/* Intel lists these by a fixed counter, but the kernel takes the general code and picks one. */
static const struct translation fixed_counter_events[] = {
	{ "inst_retired.any", "event=0xc0" },
	{ "inst_retired.any_p", "event=0xc0" },
	{ "cpu_clk_unhalted.ref", "event=0x0,umask=0x3" },
	{ "cpu_clk_unhalted.thread", "event=0x3c" },
	{ "cpu_clk_unhalted.core", "event=0x3c" },
	{ "cpu_clk_unhalted.thread_any", "event=0x3c,any=1" },
	{ 0 },
};

static const struct translation extra_registers[] = {
	{ "0x1a6", "offcore_rsp" },
	{ "0x1a7", "offcore_rsp" },
	{ "0x3f6", "ldlat" },
	{ "0x3f7", "frontend" },
	{ 0 },
};

static const struct field {
	const char *key;
	const char *term;
	bool is_decimal;
} fields[] = {
	{ "UMask", "umask" },
	{ "CounterMask", "cmask", true },
	{ "Invert", "inv", true },
	{ "EdgeDetect", "edge", true },
	{ "AnyThread", "any", true },
	{ "PortMask", "ch_mask" },
	{ "FCMask", "fc_mask" },
	{ "NodeType", "type" },
	{ "RdWrMask", "rdwrmask" },
	{ "EnAllCores", "enallcores" },
	{ "EnAllSlices", "enallslices" },
	{ "SliceId", "sliceid" },
	{ "ThreadMask", "threadmask" },
	{ 0 },
};

static const char *translate(const struct translation *table, const char *from)
{
	while (table->from && strcasecmp(table->from, from) != 0)
		table++;
	return table->to;
}

const char *pmu_of(const json_t *entry)
{
	const char *unit = member(entry, "Unit"), *name = translate(unit_names, unit);

	if (!*unit || name)
		return name ? name : "";
	for (const char *const *start = kernel_unit_starts; *start; start++) {
		if (strncmp(unit, *start, strlen(*start)) == 0)
			return unit;
	}
	return text_of("uncore_%s", lower_case(unit));
}

/* Of a list such as "0xB7, 0xBB" the first is used. A missing member is 0. */
static unsigned long long number_of(const json_t *entry, const char *key)
{
	const char *text = member(entry, key);
	char *end;
	unsigned long long number = strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);

	if (*end && !strchr(", ", *end))
		die("%s: %s is not a number: %s", member(entry, "EventName"), key, text);
	return number;
}

static const char *event_term(const json_t *entry)
{
	if (*member(entry, "ConfigCode"))
		return text_of("config=0x%llx", number_of(entry, "ConfigCode"));
	if (*member(entry, "EventidCode"))
		return text_of("eventid=0x%llx", number_of(entry, "EventidCode"));
	return text_of("event=0x%llx", number_of(entry, "EventCode") | number_of(entry, "ExtSel")
									       << 8);
}

const char *encoding_of(const json_t *entry)
{
	const char *encoding = translate(fixed_counter_events, member(entry, "EventName"));
	unsigned long long extra_register = number_of(entry, "MSRIndex");

	if (encoding)
		return encoding;
	encoding = event_term(entry);
	for (const struct field *field = fields; field->key; field++) {
		unsigned long long value = number_of(entry, field->key);

		if (value)
			encoding = text_of(field->is_decimal ? "%s,%s=%llu" : "%s,%s=0x%llx",
					   encoding, field->term, value);
	}
	if (*member(entry, "Filter"))
		encoding = text_of("%s,%s", encoding, member(entry, "Filter"));
	if (!extra_register)
		return encoding;
	const char *term = translate(extra_registers, text_of("0x%llx", extra_register));

	if (!term)
		die("%s: no term is known for the register 0x%llx", member(entry, "EventName"),
		    extra_register);
	return text_of("%s,%s=0x%llx", encoding, term, number_of(entry, "MSRValue"));
}

const char *flags_of(const json_t *entry)
{
	unsigned long long precision = number_of(entry, "PEBS");
	char *flags = allocated(calloc(4, 1)), *end = flags;

	if (number_of(entry, "Data_LA"))
		*end++ = EVENT_HAS_ADDRESS;
	if (number_of(entry, "Deprecated"))
		*end++ = EVENT_IS_DEPRECATED;
	if (precision)
		*end = precision == 2 ? EVENT_MUST_BE_PRECISE : EVENT_CAN_BE_PRECISE;
	return flags;
}
