/* A power cut at any write of a rollback leaves the tree as it was, or as it is to be. */
#include "change/change.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/suite.h"
#include "support/tree.h"

#include <fsimg/check.h>
#include <fsimg/rollback.h>

#define TORN_VARIANTS 3

static const uint64_t serials[] = {105, 108, 112};

struct run {
	struct device *image;
	char *trees[2]; /* before and after */
	size_t seen[2];
};

/* Between the two superblock writes, the checkpoints differ and each is whole. */
static void
refuse_problem(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	if (problem->kind->severity != FSIMG_NOTE &&
	    strcmp(problem->kind->id, "lfs-checkpoints-differ") != 0)
		ck_abort_msg("%s: %s", problem->kind->id, problem->message);
}

static void
look_at_survivor(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;
	struct device *image = power_cut_survivor(cut, run->image);
	struct fsimg_open_options opening = {.size = sizeof(opening), .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {.size = sizeof(checking), .found = refuse_problem};
	struct fsimg_volume *volume = handle_open(image, &opening, &error);
	char *tree = tree_of_device(image);
	bool is_done = events == power_cut_events(cut) || strcmp(tree, run->trees[0]) != 0;

	assert_same_tree(run->trees[is_done], tree);
	run->seen[is_done]++;
	ok(volume != NULL && fsimg_check(volume, &checking, &error));
	fsimg_close(volume);
	free(tree);
}

START_TEST(a_rollback_survives)
{
	struct device *image = fixture_device("lfs/history.img");
	struct power_cut *cut = power_cut_new();
	struct run run = {.image = power_cut_watch(cut, image), .trees = {tree_of_device(image)}};
	struct fsimg_change *change = change_open(run.image, NULL, NULL, false, &error);
	struct fsimg_past past = {
	    .size = sizeof(past), .state = FSIMG_AT_SERIAL, .serial = serials[_i]};
	uint64_t serial;

	ok(change != NULL && fsimg_rollback(change, &past, NULL, NULL, &serial, &error) &&
	    fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	run.trees[1] = tree_of_device(run.image);
	power_cut_explore(cut, serials[_i], TORN_VARIANTS, look_at_survivor, &run);
	ck_assert(run.seen[0] > 0 && run.seen[1] > 0);
	free(run.trees[0]);
	free(run.trees[1]);
	power_cut_free(cut);
	device_close(image);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, a_rollback_survives, 0, COUNT_OF(serials));
}
