/* A power cut at any write of a resize leaves the same tree, at the old size or the new one. */
#include "change/change.h"
#include "io/undo/apply.h"
#include "support/aged_volume.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"
#include "support/tree.h"

#include <fsimg/check.h>
#include <fsimg/resize.h>

#define VOLUME_BYTES (10 * MIB)
#define FULL_PERCENT 6
#define TORN_VARIANTS 1
#define USUAL_STRIDE 5 /* through the cuts of a shrink, which are many */

static const struct {
	enum fsimg_format format;
	enum fsimg_wrapper label;
	enum fsimg_resize_goal goal;
} runs[] = {
    {FSIMG_LFS32, FSIMG_WRAP_NONE, FSIMG_RESIZE_BY},
    {FSIMG_LFS64, FSIMG_WRAP_GPT, FSIMG_RESIZE_BY},
    {FSIMG_LFS32, FSIMG_WRAP_MBR, FSIMG_RESIZE_BY},
    {FSIMG_LFS32, FSIMG_WRAP_GPT, FSIMG_RESIZE_LEAST},
    {FSIMG_LFS64, FSIMG_WRAP_MBR, FSIMG_RESIZE_LEAST},
};

struct run {
	struct device *before, *image, *journal;
	char *tree;
	uint64_t sizes[2], transactions;
	size_t seen[2], interrupted;
	size_t stride;
};

/* Between the two superblock writes, the checkpoints differ and each is whole. */
static void
allow_two_checkpoints(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	ck_assert_msg(problem->kind->severity == FSIMG_NOTE ||
		strcmp(problem->kind->id, "lfs-checkpoints-differ") == 0,
	    "%s: %s", problem->kind->id, problem->message);
}

static void
look_without_journal(struct run *run, struct device *image)
{
	struct fsimg_open_options opening = {.size = sizeof(opening), .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {
	    .size = sizeof(checking), .found = allow_two_checkpoints};
	struct fsimg_volume *volume = handle_open(image, &opening, &error);

	ok(volume != NULL && fsimg_check(volume, &checking, &error));

	char *tree = tree_of_volume(volume);
	bool is_new = fsimg_info(volume)->size_bytes != run->sizes[0];

	assert_same_tree(run->tree, tree);
	ck_assert(
	    fsimg_info(volume)->size_bytes == run->sizes[is_new] && !fsimg_info(volume)->truncated);
	run->seen[is_new]++;
	fsimg_close(volume);
	free(tree);
}

static void
look(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;

	if ((power_cut_events(cut) - events) % run->stride != 0)
		return;

	struct device *image = power_cut_survivor(cut, run->image),
		      *journal_dev = power_cut_survivor(cut, run->journal);
	struct undo_journal *journal = undo_load(journal_dev, &error);
	bool has_all = journal != NULL && journal->status.transactions == run->transactions;

	undo_close(journal);
	look_without_journal(run, image);
	run->interrupted +=
	    assert_recoverable(image, journal_dev, run->before, has_all ? run->image : NULL);
}

START_TEST(a_resize_survives)
{
	struct fsimg_build_options building = variant_options(0, VOLUME_BYTES);
	struct fsimg_resize_options how = {
	    .size = sizeof(how), .goal = runs[_i].goal, .bytes = 3 * MIB};

	building.format = runs[_i].format;
	building.label = runs[_i].label;
	building.size_bytes += runs[_i].label == FSIMG_WRAP_NONE ? 0 : 2 * MIB;

	const char *stride = getenv("RESIZE_STRIDE");
	struct power_cut *cut = power_cut_new();
	struct device *blank = memory_device(64 * MIB);
	struct run run = {.before = aged_volume(&building, FULL_PERCENT, (uint64_t)_i)};

	run.stride = stride != NULL ? max_u64(1, strtoul(stride, NULL, 10)) : USUAL_STRIDE;
	if (how.goal == FSIMG_RESIZE_BY)
		run.stride = 1;
	run.tree = tree_of_device(run.before);
	run.image = power_cut_watch(cut, run.before);
	run.journal = power_cut_watch(cut, blank);

	struct fsimg_change *change = change_open(run.image, run.journal, NULL, false, &error);
	struct fsimg_resize_result *result = fsimg_resize(change, &how, &error);

	ok(result != NULL && fsimg_change_finish(change, &error));
	run.sizes[0] = result->before->volume_bytes;
	run.sizes[1] = result->after->volume_bytes;
	run.transactions = fsimg_change_info(change)->commits;
	ck_assert(result->after->image_bytes == run.image->size_bytes &&
	    run.image->size_bytes != run.before->size_bytes);
	ck_assert(how.goal == FSIMG_RESIZE_BY ? run.transactions == 1 : result->moved_bytes > 0);
	free(result);
	fsimg_change_close(change);
	power_cut_explore(cut, (uint64_t)_i, TORN_VARIANTS, look, &run);
	ck_assert(run.seen[0] > 0 && run.seen[1] > 0 && run.interrupted > 0);
	free(run.tree);
	power_cut_free(cut);
	device_close(run.before);
	device_close(blank);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, a_resize_survives, 0, COUNT_OF(runs));
}
