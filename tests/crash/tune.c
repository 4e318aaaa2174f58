/* A power cut at any write of a tuning leaves the old volume or the new one. */
#include "change/change.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"

#define TORN_VARIANTS 2

static const char boot_code[2 * SECTOR_BYTES] = {1, [SECTOR_BYTES] = 2};

static const struct {
	const char *fixture;
	struct fsimg_tuning tuning;
} trials[] = {
    {"small/ufs2-hashed.img", {.name = "root", .has_id = true, .acls = FSIMG_ACLS_NFS4}},
    {"small/ufs2-wapbl.img", {.journal = FSIMG_SWITCH_OFF, .ufs2ea = FSIMG_SWITCH_ON}},
    {"ffs/ufs1-le.img",
	{.journal = FSIMG_SWITCH_ON, .bootstrap = boot_code, .bootstrap_bytes = sizeof(boot_code)}},
    {"small/lfs.img", {.has_minfree = true, .minfree_percent = 3}},
};

struct run {
	struct device *before, *image, *journal;
	bool is_lfs;
	size_t interrupted;
};

static void
look_at_survivor(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;
	struct device *image = power_cut_survivor(cut, run->image);

	(void)events;
	if (run->is_lfs)
		assert_flawless(image);
	else
		assert_marked_or_whole(image, run->before, run->image);
	run->interrupted += assert_recoverable(
	    image, power_cut_survivor(cut, run->journal), run->before, run->image);
}

START_TEST(a_tuning_survives)
{
	struct device *before = fixture_device(trials[_i].fixture), *room = memory_device(16 * MIB);
	struct power_cut *cut = power_cut_new();
	struct run run = {
	    before, power_cut_watch(cut, before), power_cut_watch(cut, room), false, 0};
	struct fsimg_change *change = change_open(run.image, run.journal, NULL, false, &error);
	struct fsimg_tuning tuning = trials[_i].tuning;

	tuning.size = sizeof(tuning);
	ok(change != NULL && fsimg_tune(change, &tuning, &error) &&
	    fsimg_change_finish(change, &error));
	ck_assert_uint_eq(fsimg_change_info(change)->commits, 1);
	run.is_lfs = fsimg_is_lfs(change->handle.info.format);
	fsimg_change_close(change);
	assert_flawless(run.image);
	power_cut_explore(cut, (uint64_t)_i, TORN_VARIANTS, look_at_survivor, &run);
	ck_assert_uint_gt(run.interrupted, 0);
	power_cut_free(cut);
	device_close(room);
	device_close(before);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, a_tuning_survives, 0, COUNT_OF(trials));
}
