/* A guess at a volume's superblock or start is tested before anything is written. */
#include "change/change.h"
#include "ffs/ffs.h"
#include "io/device/overlay.h"
#include "lfs/lfs.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"
#include "support/tree.h"
#include "support/wreck.h"

#include <stdio.h>

#define USUAL_STRIDE 41 /* of the bits; FLIP_STRIDE=1 in the environment flips every one */
#define RANDOM_OFFSETS 4
#define ALIGNED_OFFSETS 3

static struct device *
small_tree(int variant, uint64_t size_bytes, int64_t time)
{
	struct fsimg_build_options options = variant_options(variant, size_bytes);

	options.time = time;
	options.block_bytes = 4 * KIB;
	options.fragment_bytes = SECTOR_BYTES;
	options.segment_bytes = fsimg_is_lfs(options.format) ? 128 * KIB : 0;

	struct new_volume volume = new_volume_begin(&options);
	struct fsimg_build_entry link = {
	    .size = sizeof(link), .path = "link", .type = FSIMG_SYMLINK, .symlink_target = "etc/a"};

	new_volume_file(&volume, "etc/a", 100, 1);
	new_volume_file(&volume, "home/b", 60000, 2);
	new_volume_file(&volume, "var/log/c", 5000, 3);
	ok(fsimg_build_add(volume.builder, &link, &error));
	return new_volume_end(&volume);
}

static struct fsimg_info
info_of(struct device *image)
{
	struct fsimg_volume *volume = open_for_check(image);
	struct fsimg_info info = *fsimg_info(volume);

	fsimg_close(volume);
	return info;
}

static struct spot
primary_of(struct device *image)
{
	struct fsimg_volume *volume = open_for_check(image);
	struct volume *vol = volume->vol;
	struct spot spot = fsimg_is_lfs(vol->format)
	    ? lfs_super_spot(vol, 0)
	    : (struct spot){&ffs_super_record, ffs_of(vol)->how, ffs_of(vol)->primary_offset};

	fsimg_close(volume);
	return spot;
}

static void
mark_fields(const struct record *record, struct encoding how, bool is_field[FFS_SUPER_BYTES])
{
	for (const struct field *field = record->fields;
	     field < record->fields + record->field_count; field++) {
		struct place at = field->at[how.layout];
		size_t count = field->kind == FSIMG_TEXT ? 1 : field->host_bytes / sizeof(uint64_t);

		for (size_t i = 0; i < at.width * count; i++)
			is_field[at.offset + i] = true;
	}
}

static void
flip_and_repair(struct device *sound, const char *tree, uint64_t byte, unsigned bit)
{
	static struct outcome outcome;
	struct device *image = overlay_open(sound, &error);
	uint8_t flipped;

	ok(device_read(sound, &flipped, 1, byte, &error));
	flipped ^= (uint8_t)(1U << bit);
	ok(image != NULL && device_write(image, &flipped, 1, byte, &error));
	if (!repair_device(image, NULL, FSIMG_DAMAGE, &outcome))
		ck_abort_msg("byte %" PRIu64 ", bit %u: %s", byte, bit, error.message);

	char *after = tree_without(tree_of_device(image), "time");

	if (strcmp(tree, after) != 0)
		ck_abort_msg(
		    "byte %" PRIu64 ", bit %u: the files have changed:%s", byte, bit, outcome.ids);
	free(after);
	device_close(image);
}

START_TEST(no_flipped_bit_of_the_primary_loses_a_file)
{
	const char *given = getenv("FLIP_STRIDE");
	uint64_t stride = given != NULL ? strtoull(given, NULL, 10) : USUAL_STRIDE,
		 seed = (uint64_t)_i;
	bool is_large = _i >= VARIANT_COUNT, is_field[FFS_SUPER_BYTES] = {0};
	struct device *sound =
	    small_tree(_i % VARIANT_COUNT, is_large ? 24 * MIB : 0, NEW_VOLUME_TIME);
	struct spot primary = primary_of(sound);
	char *tree = tree_without(tree_of_device(sound), "time");

	mark_fields(primary.record, primary.how, is_field);
	if (primary.record == &ffs_super_record) {
		ck_assert((info_of(sound).region_count > 1) == is_large);
		for (enum ffs_dialect dialect = 0; dialect < DIALECT_COUNT; dialect++)
			mark_fields(ffs_dialects[dialect].fields, primary.how, is_field);
	}
	for (uint64_t bit = random_below(&seed, stride); bit < 8 * FFS_SUPER_BYTES; bit += stride) {
		if (is_field[bit / 8])
			flip_and_repair(sound, tree, primary.offset + bit / 8, bit % 8);
	}
	free(tree);
	device_close(sound);
}
END_TEST

/* Only what is not zeros, as a volume is made. */
static void
lay_over(struct device *disk, struct device *volume, uint64_t offset)
{
	const uint8_t *bytes = memory_device_bytes(volume);

	for (uint64_t at = 0; at + 4 * KIB <= volume->size_bytes; at += 4 * KIB) {
		if (!all_zero(bytes + at, 4 * KIB))
			ok(device_write(disk, bytes + at, 4 * KIB, offset + at, &error));
	}
}

static void
assert_refused(struct device *disk, uint64_t offset)
{
	static struct outcome outcome;
	struct device *watch = overlay_open(disk, &error);

	if (repair_device(watch, NULL, FSIMG_DAMAGE, &outcome) || !overlay_is_empty(watch))
		ck_abort_msg(
		    "with a volume at %" PRIu64 ", the disk was repaired:%s", offset, outcome.ids);
	ck_assert_msg(error.code == FSIMG_NOT_A_VOLUME || error.code == FSIMG_AMBIGUOUS,
	    "%" PRIu64 ": %s", offset, error.message);
	device_close(watch);
}

/* From one backup superblock to the next. */
static uint64_t
spacing_of(struct device *image)
{
	struct fsimg_volume *volume = open_for_check(image);
	struct volume *vol = volume->vol;
	uint64_t bytes = fsimg_is_lfs(vol->format)
	    ? lfs_super_spot(vol, 2).offset - lfs_super_spot(vol, 1).offset
	    : volume->info.region_bytes;

	fsimg_close(volume);
	return bytes;
}

START_TEST(a_disk_without_a_table_is_not_written_to)
{
	struct device *volume = small_tree(_i, 12 * MIB, NEW_VOLUME_TIME);
	uint64_t seed = (uint64_t)_i, spacing = spacing_of(volume),
		 primary = primary_of(volume).offset;
	uint64_t offsets[ALIGNED_OFFSETS + RANDOM_OFFSETS + 3] = {
	    8 * KIB, 63 * SECTOR_BYTES, spacing - primary};

	for (size_t i = 3; i < COUNT_OF(offsets); i++)
		offsets[i] = i < 3 + ALIGNED_OFFSETS
		    ? (i - 2) * spacing
		    : (1 + random_below(&seed, 8192)) * SECTOR_BYTES;
	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		struct device *disk = memory_device(offsets[i] + volume->size_bytes + MIB);

		lay_over(disk, volume, offsets[i]);
		assert_refused(disk, offsets[i]);
		ok(device_zero(disk, 2 * KIB, offsets[i] + primary, &error));
		assert_refused(disk, offsets[i]);
		device_close(disk);
	}
	device_close(volume);
}
END_TEST

START_TEST(a_volume_with_another_inside_is_not_written_to)
{
	struct device *disk = small_tree(_i, 24 * MIB, NEW_VOLUME_TIME);
	struct device *inner = small_tree((_i + 5) % VARIANT_COUNT, 12 * MIB, NEW_VOLUME_TIME + 1);

	ok(device_write(disk, memory_device_bytes(inner), inner->size_bytes, 5 * MIB, &error));
	assert_refused(disk, 5 * MIB);
	ck_assert_int_eq(error.code, FSIMG_AMBIGUOUS);
	device_close(inner);
	device_close(disk);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(
	    cases, no_flipped_bit_of_the_primary_loses_a_file, 0, 2 * VARIANT_COUNT);
	tcase_add_loop_test(cases, a_disk_without_a_table_is_not_written_to, 0, VARIANT_COUNT);
	tcase_add_loop_test(
	    cases, a_volume_with_another_inside_is_not_written_to, 0, VARIANT_COUNT);
}
