/* Going on from the directories that a path shares with the one before. */
#include "base/last_path.h"
#include "support/suite.h"

#include <string.h>

static size_t
shared_length(const struct last_path *last, const char *path)
{
	const struct path_step *step = last_path_find(last, path);

	return step == NULL ? 0 : step->length;
}

static void
follow(struct last_path *last, const char *path)
{
	last_path_cut(last, last_path_find(last, path));
	for (size_t i = 0; path[i] != '\0'; i++) {
		if (path[i] == '/')
			last_path_add(last, path, (struct path_step){.length = i + 1});
	}
}

START_TEST(a_step_is_shared_only_with_a_name_beyond_it)
{
	struct last_path last = {0};

	follow(&last, "a/b/c/file");
	ck_assert_uint_eq(shared_length(&last, "a/b/c/other"), 6);
	ck_assert_uint_eq(shared_length(&last, "a/b/c/.profile"), 6);
	ck_assert_uint_eq(shared_length(&last, "a/b/c"), 4);
	ck_assert_uint_eq(shared_length(&last, "a/b/c/"), 4);
	ck_assert_uint_eq(shared_length(&last, "a/b/c/./."), 4);
	ck_assert_uint_eq(shared_length(&last, "a/bb/c/file"), 2);
	ck_assert_uint_eq(shared_length(&last, "."), 0);
	ck_assert_uint_eq(shared_length(&last, ""), 0);
	last_path_free(&last);
}
END_TEST

START_TEST(random_paths_share_what_a_plain_comparison_finds)
{
	struct last_path last = {0};
	char before[64] = "", path[64] = "";
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		size_t length = 2 * random_below(&seed, 30) + 1, expected = 0;

		for (size_t i = random_below(&seed, strlen(before) + 1); i < length; i++)
			path[i] = "ab//"[random_below(&seed, 2) + i % 2 * 2];
		path[length] = '\0';
		for (size_t i = 0; i < length && path[i] == before[i]; i++)
			expected = path[i] == '/' ? i + 1 : expected;
		ok(shared_length(&last, path) == expected);
		follow(&last, path);
		memcpy(before, path, sizeof(before));
	}
	last_path_free(&last);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, a_step_is_shared_only_with_a_name_beyond_it);
	tcase_add_test(cases, random_paths_share_what_a_plain_comparison_finds);
}
