// SPDX-License-Identifier: GPL-2.0-only
#include "base/absent_files.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/sort.h"
#include "base/text.h"
#include "test.h"

#include <unistd.h>

TEST(a_cursor_stays_overrun_and_says_where)
{
	struct cursor cursor = cursor_over("\1\0\0\0\2\0", 6);

	ck_assert_uint_eq(cursor_u32(&cursor), 1);
	ck_assert_uint_eq(cursor_u32(&cursor), 0);
	ck_assert_uint_eq(cursor_u8(&cursor), 0);
	assert_fails_with(cursor_check(&cursor, "the header"),
			  "the header is cut short at offset 4");
}

TEST(a_cursor_refuses_an_array_whose_size_overflows)
{
	struct cursor cursor = cursor_over("12345678", 8);

	ck_assert_ptr_null(cursor_array(&cursor, (UINT64_MAX / 8) + 2, 8));
}

TEST(tables_number_keys_in_order_of_first_sight)
{
	CLEANUP(pair_table_deinit) struct pair_table pairs = { 0 };
	CLEANUP(string_table_deinit) struct string_table strings = { 0 };

	for (uint32_t pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; i < 1000; i++) {
			ck_assert_uint_eq(pair_table_intern(&pairs, i / 2, i % 2), i);
			ck_assert_uint_eq(string_table_intern(&strings, &i, sizeof(i)), i);
		}
	}
	ck_assert_uint_eq(pair_table_find(&pairs, 0, 2), NO_INDEX);
	ck_assert_uint_eq(string_table_find(&strings, "", 0), NO_INDEX);
}

TEST(lines_read_the_same_with_any_line_end_and_a_byte_order_mark)
{
	static const char text[] = "\xef\xbb\xbfone\r\n\ntwo\rthree";
	static const char *const expected[] = { "one", "", "two", "three" };
	struct line_reader reader = line_reader_over(text, strlen(text));
	struct span line;

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		ck_assert(line_reader_next(&reader, &line) && span_equals(line, expected[i]));
	ck_assert(!reader.was_terminated);
	ck_assert(!line_reader_next(&reader, &line));
}

TEST(numbers_must_be_whole_and_fit)
{
	uint64_t value;

	ck_assert(span_to_u64(span_of("0XfF"), 16, &value) && value == 255);
	ck_assert(!span_to_u64(span_of("12a"), 10, &value));
	ck_assert(!span_to_u64(span_of("18446744073709551616"), 10, &value));
	ck_assert(!span_to_u64(span_of("0x"), 16, &value));
}

TEST(printable_text_has_no_control_characters)
{
	CLEANUP(buffer_deinit) struct buffer buffer = { 0 };

	buffer_add_printable(&buffer, span_of("\xc3\xa9\n\x1b[2J\xff\xc2\x9b"));
	ck_assert_str_eq(buffer.data, "\xc3\xa9\\n\\x1b[2J\\xff\\xc2\\x9b");
}

TEST(a_shell_word_keeps_its_quotes_and_spaces)
{
	CLEANUP(buffer_deinit) struct buffer buffer = { 0 };

	buffer_add_shell_word(&buffer, "it's $HOME");
	ck_assert_str_eq(buffer.data, "'it'\\''s $HOME'");
}

TEST(only_a_near_word_is_suggested)
{
	struct suggestion near = { .wanted = "reprot" };
	struct suggestion far = { .wanted = "zebra" };

	suggestion_offer(&near, "record");
	suggestion_offer(&near, "report");
	suggestion_offer(&far, "report");
	ck_assert_str_eq(near.best, "report");
	ck_assert_ptr_null(far.best);
}

TEST(an_output_that_is_not_committed_leaves_the_old_file)
{
	const char *path = test_path("file");
	struct output_file file;

	assert_succeeds(write_file(path, "old", 3, 0600));
	assert_succeeds(output_file_open(&file, path, 0600));
	fputs("new", file.stream);
	output_file_deinit(&file);
	AUTO_FREE char *text = read_small_file(path);

	ck_assert_str_eq(text, "old");
}

TEST(a_line_of_any_length_ends_at_its_first_line_end)
{
	static const char *const ends[] = { "\n", "\r\n", "\r" };

	for (int length = 1; length < 600; length++) {
		const char *end = ends[length % ARRAY_SIZE(ends)];
		AUTO_FREE char *text = xasprintf("%*s%snext\n", length, "x", end);
		struct line_reader reader = line_reader_over(text, strlen(text));
		struct span line;

		ck_assert(line_reader_next(&reader, &line) && line.length == (size_t)length);
		ck_assert(line_reader_next(&reader, &line) && span_equals(line, "next"));
	}
}
END_TEST

static const uint64_t key_masks[] = { 0, 7, 0xff00000000000001, 0xfffff000, UINT64_MAX };

TEST_EACH(sorting_keeps_equal_keys_in_their_order, ARRAY_SIZE(key_masks))
{
	static uint64_t keys[3000];
	static struct sort_item items[ARRAY_SIZE(keys)];
	size_t wrong = 0;

	for (size_t count = 0; count <= ARRAY_SIZE(keys); count = 3 * count + 1) {
		for (size_t i = 0; i < count; i++) {
			keys[i] = hash_pair(i, count) & key_masks[_i];
			items[i] = (struct sort_item){ keys[i], &keys[i] };
		}
		sort_by_key(items, count);
		for (const struct sort_item *item = items + 1; item < items + count; item++)
			wrong += item->key != *(const uint64_t *)item->value ||
				 item->key < item[-1].key ||
				 (item->key == item[-1].key && item->value <= item[-1].value);
	}
	ck_assert_uint_eq(wrong, 0);
}
END_TEST

TEST(a_file_is_found_among_many_that_are_not_there)
{
	CLEANUP(absent_files_deinit) struct absent_files absent = { 0 };
	const char *present[] = { test_path("Script.js"), test_path("d\xc3\xa9j\xc3\xa0.js") };
	const char *folder = test_path("folder.js");

	for (size_t i = 0; i < ARRAY_SIZE(present); i++)
		assert_succeeds(write_file(present[i], "", 0, 0600));
	ck_assert_int_eq(mkdir(folder, 0700), 0);
	for (int i = 0; i < 200; i++) {
		AUTO_FREE char *missing = xasprintf("%s%d", present[0], i);

		ck_assert(!is_file_unless_absent(&absent, missing));
		ck_assert(is_file_unless_absent(&absent, present[i % ARRAY_SIZE(present)]));
		ck_assert(!is_file_unless_absent(&absent, folder));
	}
	ck_assert(absent.searches.items[0].is_listed);
}
END_TEST

TEST(root_does_not_list_a_folder_through_another_users_link)
{
	CLEANUP(absent_files_deinit) struct absent_files absent = { 0 };
	const char *link = test_path("link");

	ck_assert_int_eq(symlink(".", link), 0);
	bool is_anothers = geteuid() == 0 && lchown(link, 65534, 65534) == 0;

	for (int i = 0; i < 200; i++) {
		AUTO_FREE char *missing = xasprintf("%s/%d", link, i);

		ck_assert(!is_file_unless_absent(&absent, missing));
	}
	ck_assert(absent.searches.items[0].is_listed == !is_anothers);
}
END_TEST
