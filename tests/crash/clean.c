/* Cleaning and defragmenting: what they achieve, and that no power cut can harm the volume. */
#include "change/clean.h"
#include "lfs/write/ifile.h"
#include "lfs/write/update.h"
#include "support/aged_volume.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/suite.h"
#include "support/tree.h"
#include "ufs/placement.h"

#include <fsimg/check.h>
#include <fsimg/region.h>

static const struct fsimg_clean_options cleaning = {.size = sizeof(cleaning)};
static const struct fsimg_clean_options greedy = {.size = sizeof(greedy), .policy = FSIMG_GREEDY};
static const struct fsimg_clean_options defragmenting = {
    .size = sizeof(defragmenting), .defragment = true};
static const struct fsimg_clean_options zeroing = {.size = sizeof(zeroing), .zero = true};

static struct device *
aged(enum fsimg_format format, bool big_endian, uint64_t size_bytes, uint64_t percent)
{
	struct fsimg_build_options options = variant_options(0, size_bytes);

	options.format = format;
	options.big_endian = big_endian;
	options.block_bytes = 8 * KIB;
	options.fragment_bytes = KIB;
	options.segment_bytes = fsimg_is_lfs(format) ? 128 * KIB : 0;
	return aged_volume(&options, percent, size_bytes + percent);
}

enum { SUBJECTS = 5 };

static struct device *
subject(int index)
{
	if (index < 2)
		return fixture_device(index == 0 ? "lfs/v2-aged.img" : "lfs/v2-full.img");
	return aged(index == 2 ? FSIMG_LFS32 : FSIMG_LFS64, index != 3, 24 * MIB, 40);
}

struct layout {
	uint64_t dirty, dirty_end, least_dirty, live_bytes, breaks;
};

static bool
add_region(void *context, const struct fsimg_region *region, struct fsimg_error *err)
{
	struct layout *layout = context;

	(void)err;
	layout->dirty += !region->clean;
	layout->dirty_end = region->clean ? layout->dirty_end : region->index + 1;
	layout->live_bytes += region->used_bytes;
	layout->least_dirty = div_up(layout->live_bytes, region->size_bytes);
	layout->breaks += region->breaks;
	return true;
}

static struct layout
layout_of(struct device *image)
{
	struct fsimg_volume *volume = handle_open(image, NULL, &error);
	struct layout layout = {0};

	ok(volume != NULL &&
	    fsimg_regions(volume, FSIMG_COUNT_BREAKS, add_region, &layout, &error));
	fsimg_close(volume);
	return layout;
}

/* Between the two superblock writes, the checkpoints differ and each is whole. */
static void
refuse_problem(void *context, const struct fsimg_problem *problem)
{
	bool allowed = problem->kind->severity == FSIMG_NOTE ||
	    (context != NULL && strcmp(problem->kind->id, context) == 0);

	if (!allowed)
		ck_abort_msg("%s: %s", problem->kind->id, problem->message);
}

static void
assert_whole_from(
    struct device *image, uint64_t superblock_sector, const char *tree, char *allowed_problem)
{
	struct fsimg_open_options options = {.size = sizeof(options),
	    .superblock_sector = superblock_sector,
	    .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {.size = sizeof(checking),
	    .context = allowed_problem,
	    .found = refuse_problem,
	    .read_data = true};
	struct fsimg_volume *volume = handle_open(image, &options, &error);

	ok(volume != NULL && fsimg_check(volume, &checking, &error));

	char *found = tree_of_volume(volume);

	assert_same_tree(tree, found);
	free(found);
	fsimg_close(volume);
}

static bool
try_run(struct device *image, struct device *original, const struct fsimg_clean_options *options,
    const struct fsimg_listener *listener, uint64_t *moved_bytes)
{
	struct fsimg_open_options which = {.size = sizeof(which),
	    .listener = listener == NULL ? (struct fsimg_listener){0} : *listener};
	struct fsimg_change *change = change_open(image, NULL, &which, false, &error);

	ok(change != NULL);

	bool done = original == NULL ? fsimg_clean(change, options, moved_bytes, &error)
				     : change_clean(change, original, options, moved_bytes, &error);

	ok(!done || fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	return done;
}

/* Runs, and makes sure that the volume is sound and its tree as it was. Returns the bytes moved. */
static uint64_t
run(struct device *image, struct device *original, const struct fsimg_clean_options *options)
{
	char *tree = tree_of_device(image);
	uint64_t moved_bytes;

	ok(try_run(image, original, options, NULL, &moved_bytes));
	assert_whole_from(image, 0, tree, NULL);
	free(tree);
	return moved_bytes;
}

static void
assert_packed(struct device *image)
{
	struct layout layout = layout_of(image);

	ck_assert_uint_le(layout.dirty, layout.least_dirty * 11 / 10 + 2);
	ck_assert_uint_eq(layout.dirty_end, layout.dirty);
	ck_assert_uint_eq(layout.breaks, 0);
}

START_TEST(cleaning_leaves_the_segments_nearly_full)
{
	struct device *image = subject(_i / 2);
	uint64_t moved_bytes = run(image, NULL, _i % 2 ? &greedy : &cleaning);
	struct layout layout = layout_of(image);

	ck_assert_uint_le(layout.dirty, layout.least_dirty * 5 / 4);
	ck_assert_uint_le(run(image, NULL, &cleaning), moved_bytes / 20);
	device_close(image);
}
END_TEST

START_TEST(cleaning_stops_at_its_target)
{
	struct fsimg_clean_options options = {.size = sizeof(options), .clean_segments = 60};
	struct device *image = subject(0);

	run(image, NULL, &options);

	uint64_t clean = 255 - layout_of(image).dirty;

	ck_assert_uint_ge(clean, 60);
	ck_assert_uint_le(clean, 66);
	device_close(image);
}
END_TEST

START_TEST(defragmenting_packs_the_volume)
{
	struct device *image = subject(_i);

	ck_assert_uint_gt(layout_of(image).breaks, 50);
	run(image, NULL, &defragmenting);
	assert_packed(image);
	ck_assert_uint_eq(run(image, NULL, &defragmenting), 0);
	device_close(image);
}
END_TEST

START_TEST(defragmenting_works_at_85_percent)
{
	struct device *image = aged(FSIMG_LFS32, false, 32 * MIB, 84);

	ck_assert_uint_ge(layout_of(image).live_bytes, 32 * MIB / 100 * 85);
	run(image, NULL, &defragmenting);
	assert_packed(image);
	device_close(image);
}
END_TEST

static bool
stop_soon(void *context, const struct fsimg_progress *progress)
{
	return strcmp(progress->task, "defragmenting") != 0 || --*(int *)context > 0;
}

START_TEST(an_interrupted_run_goes_on_from_where_it_was)
{
	struct device *image = subject(2), *twin = subject(2);
	uint64_t whole = run(twin, NULL, &defragmenting), first;
	char *tree = tree_of_device(image);
	int rounds = 3;

	fails_with(FSIMG_INTERRUPTED,
	    try_run(image, NULL, &defragmenting, &(struct fsimg_listener){&rounds, NULL, stop_soon},
		&first));
	assert_whole_from(image, 0, tree, NULL);
	ck_assert_uint_gt(first, whole / 4);
	ck_assert_uint_le(first + run(image, NULL, &defragmenting), whole * 11 / 10);
	assert_packed(image);
	free(tree);
	device_close(image);
	device_close(twin);
}
END_TEST

/* Leaves no segment clean: the last ones get one live block each, or else are dirty and empty. */
static void
use_up_segments(struct device *image, bool with_live_data, bool fill_head)
{
	struct fsimg_change *change = change_open(image, NULL, NULL, false, &error);

	ok(change != NULL && change_begin(change, &error));

	struct lfs *fs = lfs_of(change->handle.vol);
	struct log_writer *log = &fs->update->log;
	uint64_t ino = FSIMG_ROOT_INO + 1, addr;

	while (log->next_segment != NO_SEGMENT) {
		ok(log_jump(log, log->next_segment, &error));
		ok(!with_live_data ||
		    (stage_inode(&fs->vol, ino++, &error) != NULL &&
			stage_flush(&fs->vol, &error)));
	}
	ok(stage_flush(&fs->vol, &error));
	fs->sb.offset = log->addr; /* as if the volume had been found so */
	do {
		ok(stage_checkpoint(&fs->vol, &error));
		addr = log->addr;
	} while (fill_head && segment_end(fs, log->segment) - addr > lfs_addrs(fs, 40 * KIB));
	ck_assert_uint_eq(fs->sb.nclean, 0);
	ok(fsimg_change_finish(change, &error));
	fsimg_change_close(change);
}

START_TEST(cleaning_needs_no_clean_segment)
{
	struct device *image = subject(2);

	use_up_segments(image, _i % 2, false);
	run(image, NULL, _i < 2 ? &cleaning : &defragmenting);

	struct layout layout = layout_of(image);

	ck_assert_uint_le(layout.dirty, layout.least_dirty * 5 / 4);
	device_close(image);
}
END_TEST

START_TEST(with_no_safe_step_only_a_copy_is_cleaned)
{
	struct device *image = subject(2);
	uint64_t moved_bytes;

	use_up_segments(image, true, true);

	struct power_cut *cut = power_cut_new();

	fails_with(FSIMG_NO_SPACE,
	    try_run(power_cut_watch(cut, image), NULL, &cleaning, NULL, &moved_bytes));
	ck_assert_int_eq(fsimg_error_advice(&error).code, FSIMG_ADVISE_CHANGE_COPY);
	ck_assert_uint_eq(power_cut_events(cut), 0);
	power_cut_free(cut);
	run(image, image, _i ? &defragmenting : &cleaning);
	ck_assert_uint_lt(layout_of(image).dirty, 110);
	device_close(image);
}
END_TEST

struct survivor {
	struct device *watched;
	uint64_t second_sector;
	char *tree;
};

static void
look_at_survivor(void *context, struct power_cut *cut, size_t events)
{
	const struct survivor *survivor = context;
	struct device *image = power_cut_survivor(cut, survivor->watched);

	(void)events;
	assert_whole_from(
	    image, LFS_PAD_BYTES / SECTOR_BYTES, survivor->tree, "lfs-checkpoints-differ");
	assert_whole_from(image, survivor->second_sector, survivor->tree, "lfs-checkpoints-differ");
}

START_TEST(a_power_cut_leaves_both_checkpoints_whole)
{
	static const struct fsimg_clean_options *const kinds[] = {
	    &cleaning, &defragmenting, &zeroing};
	struct device *image = aged(_i == 1 ? FSIMG_LFS64 : FSIMG_LFS32, _i == 2, 11 * MIB, 15);
	struct fsimg_volume *volume = handle_open(image, NULL, &error);
	struct power_cut *cut = power_cut_new();
	struct survivor survivor = {power_cut_watch(cut, image),
	    addr_offset(volume->vol, lfs_of(volume->vol)->sb.sboffs[1]) / SECTOR_BYTES,
	    tree_of_device(image)};
	uint64_t moved_bytes;

	fsimg_close(volume);
	ok(try_run(survivor.watched, NULL, kinds[_i], NULL, &moved_bytes));
	ck_assert_uint_gt(power_cut_explore(cut, (uint64_t)_i, 2, look_at_survivor, &survivor), 20);
	power_cut_free(cut);
	free(survivor.tree);
	device_close(image);
}
END_TEST

static struct device *
twin_of(struct device *image)
{
	struct device *twin = memory_device(image->size_bytes);

	memcpy(memory_device_bytes(twin), memory_device_bytes(image), image->size_bytes);
	return twin;
}

START_TEST(ffs_files_move_into_single_runs)
{
	struct device *image = aged(_i % 2 ? FSIMG_UFS2 : FSIMG_UFS1, _i % 2, 48 * MIB, 55);
	struct device *original = _i < 2 ? NULL : twin_of(image);

	ck_assert_uint_gt(layout_of(image).breaks, 50);
	run(image, original, &defragmenting);
	ck_assert_uint_eq(layout_of(image).breaks, 0);
	ck_assert_uint_eq(run(image, NULL, &defragmenting), 0);
	device_close(image);
	device_close(original);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, cleaning_leaves_the_segments_nearly_full, 0, 2 * SUBJECTS);
	tcase_add_test(cases, cleaning_stops_at_its_target);
	tcase_add_loop_test(cases, defragmenting_packs_the_volume, 0, SUBJECTS);
	tcase_add_test(cases, defragmenting_works_at_85_percent);
	tcase_add_test(cases, an_interrupted_run_goes_on_from_where_it_was);
	tcase_add_loop_test(cases, cleaning_needs_no_clean_segment, 0, 4);
	tcase_add_loop_test(cases, with_no_safe_step_only_a_copy_is_cleaned, 0, 2);
	tcase_add_loop_test(cases, a_power_cut_leaves_both_checkpoints_whole, 0, 3);
	tcase_add_loop_test(cases, ffs_files_move_into_single_runs, 0, 4);
}
