// SPDX-License-Identifier: GPL-2.0-only
/* TEST(behaviour) { ... } defines a libcheck test and adds it to the suite named after its file. */
#pragma once

#include "base/error.h"

#include <check.h>
#include <string.h>

void test_register(const TTest *test, int count);

/* Runs count times, with _i from 0: for a table of cases. */
#define TEST_EACH(name, count) \
	static const TTest *name; /* NOLINT(bugprone-macro-parentheses) */ \
	__attribute__((constructor)) static void name##_register(void) \
	{ \
		test_register(name, count); \
	} \
	START_TEST(name)
#define TEST(name) TEST_EACH(name, 1)

#define assert_succeeds(call) \
	do { \
		struct error *error_ = (call); \
		ck_assert_msg(!error_, "%s: %s", #call, error_ ? error_->message : ""); \
	} while (0)

#define assert_contains(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

#define assert_fails_with(call, part) \
	do { \
		struct error *error_ = (call); \
		ck_assert_msg(error_, "%s succeeded", #call); \
		assert_contains(error_->message, part); \
		error_destroy(error_); \
	} while (0)

/* A path in an empty folder of this test's own, which is removed afterwards. Do not free it. */
const char *test_path(const char *name);
