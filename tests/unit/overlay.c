/* The overlay, against a plain array. */
#include "io/device/overlay.h"
#include "base/arith.h"
#include "support/memory_device.h"
#include "support/suite.h"

#include <string.h>

#define MOST_BYTES (200 * KIB)

static void
expect_ranges(struct device *overlay, const bool *written)
{
	range_list ranges = {0};
	uint64_t at = 0;

	ok(overlay_ranges(overlay, &ranges, &error));
	for (size_t i = 0; i < ranges.count; i++) {
		ok(i == 0 || ranges.items[i].offset > at);
		for (; at < ranges.items[i].offset + ranges.items[i].length; at += SECTOR_BYTES)
			ok(written[at / SECTOR_BYTES] == (at >= ranges.items[i].offset));
	}
	for (; at < overlay->size_bytes; at += SECTOR_BYTES)
		ok(!written[at / SECTOR_BYTES]);
	free(ranges.items);
}

/* The second size is large enough to spill. Neither is a whole number of sectors. */
START_TEST(reads_see_writes_that_never_reach_the_device)
{
	uint64_t seed = _i, size = (_i == 0 ? 8 : 80) * MIB + 100;
	struct device *below = memory_device(size), *overlay = overlay_open(below, &error);
	uint8_t *model = calloc(1, size), *buffer = malloc(MOST_BYTES);
	bool *written = calloc(1, size / SECTOR_BYTES + 1);

	for (uint64_t at = 0; at < size; at += 300)
		model[at] = memory_device_bytes(below)[at] = 1;
	for (uint64_t step = 0; step < size / (25 * KIB); step++) {
		uint64_t at = step == 0 ? size - 7 : random_below(&seed, size);
		uint64_t length =
		    min_u64(size - at, 1 + random_below(&seed, step % 5 ? 2000 : MOST_BYTES));

		memset(model + at, step % 7 ? (int)step : 0, length);
		ok(step % 7 ? device_write(overlay, model + at, length, at, &error)
			    : device_zero(overlay, length, at, &error));
		memset(written + at / SECTOR_BYTES, true,
		    div_up(at + length, SECTOR_BYTES) - at / SECTOR_BYTES);
	}
	for (uint64_t at = 0, length; at < size; at += length) {
		length = min_u64(size - at, 1 + random_below(&seed, MOST_BYTES));
		ok(device_read(overlay, buffer, length, at, &error) &&
		    memcmp(buffer, model + at, length) == 0);
	}
	expect_ranges(overlay, written);
	overlay_clear(overlay);
	ok(overlay_is_empty(overlay) && device_read(overlay, model, size, 0, &error));
	for (uint64_t at = 0; at < size; at++)
		ok(model[at] == (at % 300 == 0));
	device_close_down_to(overlay, NULL);
	free(model);
	free(buffer);
	free(written);
}
END_TEST

START_TEST(a_write_into_a_hole_is_data)
{
	struct device *file = file_device_open(fixture_path("lfs/v2-empty.img"), false, &error);
	struct device *overlay = overlay_open(file, &error);

	ok(device_write(overlay, "x", 1, 5 * MIB, &error));
	ok(device_next_data(overlay, 4 * MIB) == min_u64(5 * MIB, device_next_data(file, 4 * MIB)));
	ok(device_next_data(overlay, 6 * MIB) == device_next_data(file, 6 * MIB));
	device_close_down_to(overlay, NULL);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, reads_see_writes_that_never_reach_the_device, 0, 2);
	tcase_add_test(cases, a_write_into_a_hole_is_data);
}
