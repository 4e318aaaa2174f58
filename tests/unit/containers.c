/* The map, the bitmap and the sort, against plain arrays, and the hashes against known values. */
#include "base/arith.h"
#include "base/bitmap.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/sort.h"
#include "support/suite.h"

#include <stdlib.h>

#define KEYS 700

START_TEST(map_agrees_with_an_array)
{
	uint64_t seed = _i, model[KEYS] = {0};
	struct map map = {0};

	for (uint64_t step = 1; step < 20000; step++) {
		uint64_t key = random_below(&seed, KEYS);
		struct map_entry *entry = map_find(&map, key << 32);

		ok((entry == NULL ? 0 : entry->number) == model[key]);
		model[key] = random_below(&seed, 2) ? step : 0;
		if (model[key] == 0) {
			map_remove(&map, key << 32);
		} else {
			ok((entry = map_add(&map, key << 32, &error)) != NULL);
			entry->number = step;
		}
	}
	map_free(&map);
}
END_TEST

START_TEST(bitmap_agrees_with_an_array)
{
	uint64_t seed = _i;
	bool model[KEYS] = {0};
	struct bitmap map = {0};

	ok(bitmap_resize(&map, KEYS, &error));
	for (int step = 0; step < 5000; step++) {
		uint64_t start = random_below(&seed, KEYS),
			 end = start + random_below(&seed, KEYS - start + 1);
		uint64_t first = start, last = end;
		bool value = random_below(&seed, 2);

		while (first < end && model[first] != value)
			first++;
		for (uint64_t bit = 0; bit < end; bit++)
			last = model[bit] ? bit : last;
		ok(bitmap_find(&map, start, end, value) == first);
		ok(bitmap_find_last(&map, end) == last);
		bitmap_fill(&map, start, end - start, value);
		for (uint64_t bit = start; bit < end; bit++)
			model[bit] = value;
	}
	bitmap_free(&map);
}
END_TEST

static int
by_both(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return a[0] != b[0] ? compare_u64(a[0], b[0]) : compare_u64(a[1], b[1]);
}

/* Places that are all alike, crowded, spread out, up to the largest, and mostly in order. */
START_TEST(sort_agrees_with_qsort)
{
	static const uint64_t limits[] = {1, 50, 100000, UINT64_MAX, KEYS};
	uint64_t seed = _i + 1, ours[KEYS][2], theirs[KEYS][2];

	for (size_t count = 0; count < KEYS; count += 13) {
		for (size_t i = 0; i < count; i++) {
			bool is_in_order = limits[_i] == KEYS && random_below(&seed, 100) > 0;

			ours[i][0] = theirs[i][0] =
			    is_in_order ? i : random_below(&seed, limits[_i]);
			ours[i][1] = theirs[i][1] = random_below(&seed, 9);
		}
		sort_by_place(ours, count, sizeof(*ours), by_both);
		qsort(theirs, count, sizeof(*theirs), by_both);
		ck_assert_mem_eq(ours, theirs, count * sizeof(*ours));
	}
}
END_TEST

START_TEST(hash_is_fnv_1a_whole_or_in_parts)
{
	ck_assert_uint_eq(hash_text(FNV_BASIS, "a", 1), 0xaf63dc4c8601ec8c);
	ck_assert_uint_eq(hash_text(hash_text(FNV_BASIS, "foo", 3), "bar", 3), 0x85944171f73967e8);
}
END_TEST

START_TEST(split_mix_starts_as_splitmix64_does)
{
	ck_assert_uint_eq(split_mix(GOLDEN_RATIO), 0xe220a8397b1dcdaf);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, split_mix_starts_as_splitmix64_does);
	tcase_add_test(cases, hash_is_fnv_1a_whole_or_in_parts);
	tcase_add_loop_test(cases, map_agrees_with_an_array, 0, 3);
	tcase_add_loop_test(cases, bitmap_agrees_with_an_array, 0, 3);
	tcase_add_loop_test(cases, sort_agrees_with_qsort, 0, 5);
}
