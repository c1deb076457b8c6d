// SPDX-License-Identifier: GPL-2.0-only
/* From the vendors' words in an event list to the kernel's. */
#pragma once

#include <jansson.h>

/* The PMU's name without a unit's number; "" for the core's. */
const char *pmu_of(const json_t *entry);
/* "event=0xa3,umask=0x5,cmask=5" */
const char *encoding_of(const json_t *entry);
/* Letters of enum event_flag. */
const char *flags_of(const json_t *entry);
