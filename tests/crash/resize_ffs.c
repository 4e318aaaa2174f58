/* Resizing FFS: seeded runs of sizes, and a power cut at every write. */
#include "change/change.h"
#include "ffs/wapbl/place.h"
#include "support/aged_volume.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"
#include "support/tree.h"
#include "ufs/change.h"
#include "ufs/change_attributes.h"

#include <stdio.h>

#define START_BYTES (8 * MIB)
#define ROOM_BYTES (72 * MIB) /* so many groups that the summary area must grow */
#define TORN_VARIANTS 1
#define LEAST 0

static const struct {
	enum fsimg_format format;
	enum fsimg_os os;
	bool big_endian, has_journal;
	uint64_t block_bytes, fragment_bytes;
} kinds[] = {
    {FSIMG_UFS1, FSIMG_OS_NETBSD, false, true, 4 * KIB, 512},
    {FSIMG_UFS2EA, FSIMG_OS_NETBSD, true, true, 4 * KIB, 512},
    {FSIMG_UFS2, FSIMG_OS_FREEBSD, false, false, 4 * KIB, KIB},
    {FSIMG_UFS1, FSIMG_OS_OPENBSD, true, false, 8 * KIB, KIB},
    {FSIMG_UFS2, FSIMG_OS_OPENBSD, false, false, 4 * KIB, 4 * KIB},
};

static struct fsimg_change *
open_change(struct device *image, struct device *journal)
{
	struct fsimg_change *change = change_open(image, journal, NULL, false, &error);

	ok(change != NULL);
	return change;
}

static void
finish(struct fsimg_change *change)
{
	ok(fsimg_change_finish(change, &error));
	fsimg_change_close(change);
}

/* Directories in the root go to the emptiest groups, which are the ones that a shrink cuts off. */
static void
add_directories(struct device *image, unsigned count, uint64_t *seed)
{
	struct fsimg_change *change = open_change(image, NULL);
	struct volume *vol = change->handle.vol;
	uint8_t data[64 * KIB];

	random_fill(seed, data, sizeof(data));
	ok(change_begin(change, &error));
	for (unsigned i = 0; i < count; i++) {
		struct fsimg_attribute attribute = {
		    FSIMG_USER, "note", data, random_below(seed, vol->block_bytes * 3 / 2)};
		struct inode *root = stage_inode(vol, FSIMG_ROOT_INO, &error), *directory, *file;
		uint64_t at_root = 0, at = 0;
		struct new_attributes area;
		char name[32];

		snprintf(name, sizeof(name), "%" PRIx64, random_below(seed, UINT64_MAX));
		ok(root != NULL &&
		    (directory = dir_create(vol, root, name, 0755, &at_root, &error)) != NULL &&
		    (file = file_create(vol, directory->inumber, inode_mode(FSIMG_REGULAR, 0644),
			 &error)) != NULL &&
		    link_add(vol, directory, "file", file, &at, &error) &&
		    link_add(vol, directory, "link", file, &at, &error) &&
		    content_write(vol, file, data, 1 + random_below(seed, sizeof(data)),
			i % 4 == 0 ? 5 * MIB : 0, &error));
		ok(!vol->has_attributes ||
		    (new_attributes_start(&area, vol, &error) &&
			new_attributes_end(
			    &area, new_attributes_add(&area, &attribute, &error), file, &error)));
		ok(stage_flush(vol, &error));
	}
	ok(stage_checkpoint(vol, &error));
	finish(change);
}

/* What follows the volume is not zeros. */
static struct device *
subject(size_t kind, uint64_t seed)
{
	struct fsimg_build_options options = variant_options(0, START_BYTES);
	struct fsimg_tuning tuning = {.size = sizeof(tuning),
	    .has_minfree = true,
	    .minfree_percent = (uint32_t)(seed % 2 * 5),
	    .journal = kinds[kind].has_journal ? FSIMG_SWITCH_ON : FSIMG_SWITCH_OFF};

	options.format = kinds[kind].format;
	options.os = kinds[kind].os;
	options.big_endian = kinds[kind].big_endian;
	options.block_bytes = kinds[kind].block_bytes;
	options.fragment_bytes = kinds[kind].fragment_bytes;

	struct device *aged = aged_volume(&options, 20, seed), *image = memory_device(ROOM_BYTES);

	memset(memory_device_bytes(image), 0x5a, ROOM_BYTES);
	memcpy(memory_device_bytes(image), memory_device_bytes(aged), START_BYTES);
	device_close(aged);

	struct fsimg_change *change = open_change(image, NULL);

	ok(fsimg_tune(change, &tuning, &error));
	finish(change);
	return image;
}

static struct size_limits
limits_of(struct device *image)
{
	struct ffs *fs = open_ffs(image);
	struct size_limits limits;

	ok(ffs_format.size_limits(&fs->vol, &limits, &error));
	volume_close(&fs->vol);
	return limits;
}

static void
resize(struct device *image, struct device *journal, uint64_t size_bytes)
{
	struct fsimg_change *change = open_change(image, journal);
	struct map old_numbers = {0};
	struct mover mover = {.old_numbers = &old_numbers};

	ok(ffs_format.resize(change->handle.vol,
	    size_bytes == LEAST ? limits_of(image).least_bytes : size_bytes, &mover, &error));
	ok(change_reopen(change, &error));
	map_free(&old_numbers);
	finish(change);
}

static void
assert_resized(struct device *image, size_t kind, uint64_t size_bytes)
{
	struct ffs *fs = open_ffs(image);
	const struct ffs_super *sb = &fs->sb;

	ck_assert_uint_le(fs->vol.size_bytes, size_bytes);
	ck_assert_uint_gt(sb->size + ffs_least_group_frags(sb), size_bytes / sb->fsize);
	ck_assert_uint_gt(ffs_free_frags(sb, &sb->cstotal), sb->dsize * sb->minfree / 100);
	ck_assert_uint_ge(sb->cstotal.nbfree, 8);
	ck_assert_uint_eq(sb->csaddr, sb->dblkno);
	ck_assert_int_eq(fs->vol.os, kinds[kind].os);
	ck_assert_uint_eq(ffs_has_wapbl(fs) ? wapbl_range(fs).length : 0,
	    kinds[kind].has_journal ? WAPBL_LEAST_BYTES : 0);
	volume_close(&fs->vol);
	assert_flawless(image);
}

static int
runs(void)
{
	const char *text = getenv("RESIZE_RUNS");

	return text == NULL ? 2 : (int)strtol(text, NULL, 10);
}

START_TEST(every_size_from_the_least_keeps_the_tree)
{
	size_t kind = (size_t)_i % COUNT_OF(kinds);
	uint64_t seed = (uint64_t)_i;
	struct device *image = subject(kind, seed);

	for (unsigned step = 0; step < 5; step++) {
		uint64_t least = limits_of(image).least_bytes;
		const uint64_t sizes[] = {ROOM_BYTES - random_below(&seed, 2 * KIB) * SECTOR_BYTES,
		    least + (4 * KIB + random_below(&seed, 16 * KIB)) * SECTOR_BYTES, least,
		    least + random_below(&seed, 4 * KIB) * SECTOR_BYTES, least};
		char *before = tree_of_device(image);

		resize(image, NULL, sizes[step]);
		assert_resized(image, kind, sizes[step]);

		char *after = tree_of_device(image);

		assert_same_tree(before, after);
		free(before);
		free(after);
		if (step < 2)
			add_directories(image, step == 0 ? 48 : 8, &seed);
	}
	device_close(image);
}
END_TEST

struct run {
	struct device *before, *image, *journal;
	size_t marked;
};

static void
look_at_survivor(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;
	struct device *image = power_cut_survivor(cut, run->image);

	(void)events;
	run->marked += assert_marked_or_whole(image, run->before, run->image);
	assert_recoverable(image, power_cut_survivor(cut, run->journal), run->before, run->image);
}

/* A big-endian UFS1 shrinks, and a UFS2 with check hashes grows. */
START_TEST(a_resize_survives)
{
	struct fsimg_build_options options = variant_options(4 + _i, 5 * MIB);
	uint64_t seed = (uint64_t)_i;

	options.os = _i < 2 ? FSIMG_OS_NETBSD : FSIMG_OS_FREEBSD;

	struct new_volume made = new_volume_begin(&options);
	struct device *small = new_volume_end(&made), *room = memory_device(32 * MIB);
	struct device *before = memory_device(8 * MIB);
	struct power_cut *cut = power_cut_new();

	add_directories(small, 4, &seed);
	memcpy(memory_device_bytes(before), memory_device_bytes(small), small->size_bytes);

	struct run run = {before, power_cut_watch(cut, before), power_cut_watch(cut, room), 0};

	resize(run.image, run.journal, _i % 2 ? LEAST : before->size_bytes);
	assert_flawless(run.image);
	power_cut_explore(cut, seed, TORN_VARIANTS, look_at_survivor, &run);
	ck_assert_uint_gt(run.marked, 4);
	power_cut_free(cut);
	device_close(before);
	device_close(small);
	device_close(room);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, every_size_from_the_least_keeps_the_tree, 0, runs());
	tcase_add_loop_test(cases, a_resize_survives, 1, 3);
}
