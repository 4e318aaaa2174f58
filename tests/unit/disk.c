/* Partition tables that no tool at hand writes, and damaged ones. */
#include "api/handles.h"
#include "disk/layout.h"
#include "disk/wrap.h"
#include "disk/write.h"
#include "image/survey.h"
#include "io/device/rescue_map.h"
#include "support/memory_device.h"
#include "support/suite.h"

#include <fsimg/image.h>
#include <fsimg/mkdisk.h>

#define VOLUME "ffs/ufs1-olddir.img"
#define VOLUME_BYTES (16 * MIB)
#define DISK_BYTES (40 * MIB)
#define VOLUME_SECTORS (VOLUME_BYTES / SECTOR_BYTES)

static void
place(struct device *disk, uint64_t offset)
{
	struct device *volume = fixture_device(VOLUME);

	memcpy(memory_device_bytes(disk) + offset, memory_device_bytes(volume), VOLUME_BYTES);
	device_close(volume);
}

static struct device *
wrapped(enum fsimg_wrapper wrapper, enum byte_order order)
{
	struct device *disk = memory_device(DISK_BYTES);
	struct volume vol = {.kind = format_table(FSIMG_UFS1),
	    .format = FSIMG_UFS1,
	    .order = order,
	    .size_bytes = VOLUME_BYTES,
	    .block_bytes = 8 * KIB,
	    .frag_bytes = KIB};

	place(disk, wrap_head_bytes(wrapper));
	ok(wrap_volume(
	    disk, DISK_BYTES, &(struct fsimg_build_options){.label = wrapper}, &vol, 1, &error));
	return disk;
}

/* UINT64_MAX if it does not open. */
static uint64_t
opens_at(struct device *disk, const char *partition)
{
	struct fsimg_open_options options = {.size = sizeof(options), .partition = partition};
	struct fsimg_volume *volume = handle_open(disk, &options, &error);
	uint64_t offset = volume == NULL ? UINT64_MAX : fsimg_info(volume)->offset_bytes;

	fsimg_close(volume);
	return offset;
}

/* In a little-endian label. */
static void
set_part(uint8_t *label, char letter, uint64_t start, uint64_t sectors, uint8_t type)
{
	uint8_t *part = label + LABEL_TABLE + (letter - 'a') * PART_BYTES;

	put32(part + PART_START, LITTLE, start);
	put32(part + PART_SECTORS, LITTLE, sectors);
	part[PART_TYPE] = type;
	put16(label + LABEL_CHECKSUM, LITTLE, 0);
	put16(label + LABEL_CHECKSUM, LITTLE,
	    label_checksum(label, get16(label + LABEL_COUNT, LITTLE), LITTLE));
}

START_TEST(what_is_wrapped_opens_in_either_byte_order)
{
	enum fsimg_wrapper wrapper = FSIMG_WRAP_GPT + _i / 2;
	struct device *disk = wrapped(wrapper, _i % 2), *again = wrapped(wrapper, _i % 2);

	ck_assert_uint_eq(opens_at(disk, NULL), MIB);
	ck_assert_uint_eq(opens_at(disk, wrapper == FSIMG_WRAP_GPT ? "1" : "a"), MIB);
	ck_assert(memcmp(memory_device_bytes(disk), memory_device_bytes(again), DISK_BYTES) == 0);
	device_close(disk);
	device_close(again);
}
END_TEST

START_TEST(a_label_may_lie_inside_the_volume_that_starts_at_sector_0)
{
	struct device *model = wrapped(FSIMG_WRAP_BSD, LITTLE), *disk = memory_device(DISK_BYTES);
	uint8_t *label = memory_device_bytes(disk) + (_i == 0 ? SECTOR_BYTES : 64);

	place(disk, 0);
	memcpy(label, memory_device_bytes(model) + SECTOR_BYTES, SECTOR_BYTES);
	set_part(label, 'a', 0, VOLUME_SECTORS, BSD_FFS);
	ck_assert_uint_eq(opens_at(disk, NULL), 0);
	set_part(label, 'e', VOLUME_SECTORS, VOLUME_SECTORS, BSD_UNUSED);
	ck_assert_uint_eq(opens_at(disk, NULL), 0);
	place(disk, VOLUME_BYTES);
	ck_assert(opens_at(disk, NULL) == UINT64_MAX && error.code == FSIMG_AMBIGUOUS);
	ck_assert_uint_eq(opens_at(disk, "a"), 0);
	ck_assert_uint_eq(opens_at(disk, "e"), VOLUME_BYTES);
	device_close(disk);
	device_close(model);
}
END_TEST

START_TEST(freebsd_counts_from_the_disk_or_from_the_slice)
{
	struct device *disk = wrapped(FSIMG_WRAP_MBR, LITTLE);
	uint8_t *bytes = memory_device_bytes(disk), *label = bytes + MIB + SECTOR_BYTES;
	uint64_t origin = _i == 0 ? 0 : MIB / SECTOR_BYTES;

	bytes[MBR_TABLE + SLOT_TYPE] = MBR_FREEBSD;
	place(disk, MIB + 8 * KIB);
	set_part(label, 'a', origin + 16, VOLUME_SECTORS, BSD_FFS);
	set_part(label, 'c', origin, (DISK_BYTES - MIB) / SECTOR_BYTES, BSD_UNUSED);
	set_part(label, 'd', 0, 0, BSD_UNUSED);
	ck_assert_uint_eq(opens_at(disk, NULL), MIB + 8 * KIB);
	ck_assert_uint_eq(opens_at(disk, "1"), MIB + 8 * KIB);

	struct window slice = window_onto(disk, MIB, UINT64_MAX);

	ck_assert_uint_eq(opens_at(&slice.dev, NULL), 8 * KIB);
	device_close(disk);
}
END_TEST

START_TEST(a_junk_table_does_not_hide_a_volume)
{
	struct device *disk = wrapped(FSIMG_WRAP_NONE, LITTLE);
	uint8_t *bytes = memory_device_bytes(disk);
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		random_fill(&seed, bytes, SECTOR_BYTES);
		put16(bytes + MBR_SIGNATURE_AT, LITTLE, MBR_SIGNATURE);
		for (int i = 0; i < MBR_SLOTS; i++)
			bytes[MBR_TABLE + i * SLOT_BYTES + SLOT_STATUS] = 0;
		ok(opens_at(disk, NULL) == 0);
	}
	device_close(disk);
}
END_TEST

START_TEST(a_circle_of_extended_tables_ends)
{
	struct device *disk = wrapped(FSIMG_WRAP_MBR, LITTLE);
	uint8_t *mbr = memory_device_bytes(disk), *next = mbr + 8 * SECTOR_BYTES;

	memcpy(next, mbr, SECTOR_BYTES);
	put32(next + MBR_TABLE + SLOT_START, LITTLE, MIB / SECTOR_BYTES - 8);
	next[MBR_TABLE + SLOT_BYTES + SLOT_TYPE] = mbr[MBR_TABLE + SLOT_TYPE] = 0x05;
	put32(mbr + MBR_TABLE + SLOT_START, LITTLE, 8);
	ck_assert_uint_eq(opens_at(disk, "5a"), MIB);
	ck_assert(opens_at(disk, "6") == UINT64_MAX && error.code == FSIMG_NOT_FOUND);
	device_close(disk);
}
END_TEST

/* Any field of a label that still has a right checksum: the volume is found, or none is. */
START_TEST(a_hostile_label_misleads_nobody)
{
	struct device *disk = wrapped(_i == 0 ? FSIMG_WRAP_BSD : FSIMG_WRAP_MBR, LITTLE);
	uint8_t *label = memory_device_bytes(disk) + _i * MIB + SECTOR_BYTES, sound[SECTOR_BYTES];
	uint64_t seed = _i;

	memcpy(sound, label, sizeof(sound));
	for (int round = 0; round < 3000; round++) {
		partition_list table = {0};

		memcpy(label, sound, sizeof(sound));
		for (int i = 0; i < 8; i++)
			label[LABEL_SECTOR_SIZE + random_below(&seed, 240)] =
			    (uint8_t)random_below(&seed, 256);
		put16(label + LABEL_COUNT, LITTLE, random_below(&seed, 23));
		set_part(label, 'v', UINT32_MAX, UINT32_MAX, BSD_FFS);
		ok(survey_table(disk, &(struct fsimg_listener){0}, &table, &error));
		for (size_t i = 0; i < table.count; i++)
			ok(primary_at(disk, table.items[i].offset_bytes).is_sound ==
			    (table.items[i].offset_bytes == MIB));
		free(table.items);
	}
	device_close(disk);
}
END_TEST

START_TEST(unread_ranges_agree_with_an_array)
{
	enum { SIZE = 2000, RANGES = 30 };
	struct device *below = memory_device(SIZE);
	struct fsimg_range ranges[RANGES] = {{SIZE - 5, UINT64_MAX}, {UINT64_MAX, 9}};
	uint8_t bad[SIZE] = {0}, buffer[SIZE];
	uint64_t seed = _i;

	memset(bad + SIZE - 5, 1, 5);
	for (size_t i = 2; i < RANGES; i++) {
		ranges[i] =
		    (struct fsimg_range){random_below(&seed, SIZE - 60), random_below(&seed, 60)};
		memset(bad + ranges[i].offset, 1, ranges[i].length);
	}

	struct device *dev = rescue_map_open(below, ranges, RANGES, &error);

	for (uint64_t at = 0; at < SIZE; at++) {
		uint64_t length = min_u64(SIZE - at, 1 + random_below(&seed, 40));

		ok(device_read(dev, buffer, length, at, &error) == all_zero(bad + at, length));
	}
	device_close_down_to(dev, NULL);
}
END_TEST

/* Memory has a fixed size, so it counts as a device. */
START_TEST(a_device_that_was_full_is_filled_and_keeps_nothing_misleading)
{
	struct device *disk = memory_device(DISK_BYTES), *volume = fixture_device(VOLUME);
	uint8_t *bytes = memory_device_bytes(disk);
	struct fsimg_disk_part first = {sizeof(first), "ufs", .path = fixture_path(VOLUME)};
	struct fsimg_disk_part rest = {sizeof(rest), .type = "lfs"};
	struct fsimg_disk_options options = {.size = sizeof(options),
	    .scheme = _i,
	    .parts = (const struct fsimg_disk_part *[]){&first, &rest},
	    .part_count = 2,
	    .image = fsimg_image_from_memory(bytes, DISK_BYTES, true, &error)};

	memset(bytes, 0xff, DISK_BYTES);
	fails_with(FSIMG_EXISTS, fsimg_make_disk(NULL, &options, &error));
	options.replace = true;
	ck_assert_uint_eq(fsimg_make_disk(NULL, &options, &error), DISK_BYTES);
	ck_assert_uint_eq(opens_at(disk, NULL), MIB);
	ck_assert(
	    memcmp(bytes + MIB + BOOT_AREA_BYTES, memory_device_bytes(volume) + BOOT_AREA_BYTES,
		VOLUME_BYTES - BOOT_AREA_BYTES) == 0);
	ck_assert(all_zero(bytes + MIB + VOLUME_BYTES, MIB));
	fsimg_image_close(options.image);
	device_close(volume);
	device_close(disk);
}
END_TEST

START_TEST(a_gpt_can_be_stored_again_for_a_larger_disk)
{
	struct device *small = wrapped(FSIMG_WRAP_GPT, LITTLE),
		      *disk = memory_device(2 * DISK_BYTES);
	uint8_t *header = memory_device_bytes(small) + SECTOR_BYTES,
		*entries = header + SECTOR_BYTES;
	partition_list table = {0};

	put64(entries + ENTRY_LAST, LITTLE, (MIB + DISK_BYTES) / SECTOR_BYTES - 1);
	ok(gpt_store(disk, SECTOR_BYTES, disk->size_bytes / SECTOR_BYTES, header, entries, &error));
	memset(memory_device_bytes(disk), 0, _i * MIB);
	ok(survey_table(disk, &(struct fsimg_listener){0}, &table, &error));
	ck_assert_uint_eq(table.count, 1);
	ck_assert_uint_eq(table.items[0].size_bytes, DISK_BYTES);
	free(table.items);
	device_close(small);
	device_close(disk);
}
END_TEST

SUITE(cases)
{

	tcase_add_loop_test(
	    cases, a_device_that_was_full_is_filled_and_keeps_nothing_misleading, 0, 4);
	tcase_add_loop_test(cases, a_gpt_can_be_stored_again_for_a_larger_disk, 0, 2);
	tcase_add_loop_test(cases, what_is_wrapped_opens_in_either_byte_order, 0, 6);
	tcase_add_loop_test(cases, a_label_may_lie_inside_the_volume_that_starts_at_sector_0, 0, 2);
	tcase_add_loop_test(cases, freebsd_counts_from_the_disk_or_from_the_slice, 0, 2);
	tcase_add_test(cases, a_junk_table_does_not_hide_a_volume);
	tcase_add_test(cases, a_circle_of_extended_tables_ends);
	tcase_add_loop_test(cases, a_hostile_label_misleads_nobody, 0, 2);
	tcase_add_loop_test(cases, unread_ranges_agree_with_an_array, 0, 3);
}
