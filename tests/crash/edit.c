/* A power cut at any write leaves the tree as it was before a transaction, or after it. */
#include "change/change.h"
#include "ffs/super.h"
#include "io/device/overlay.h"
#include "io/undo/apply.h"
#include "lfs/lfs.h"
#include "support/aged_volume.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"
#include "support/tree.h"

#include <fsimg/check.h>
#include <fsimg/edit.h>

#define MAX_TRANSACTIONS 3
#define TORN_VARIANTS 3

static bool
put(struct fsimg_editor *editor, const char *path, uint64_t size_bytes, struct fsimg_error *err)
{
	uint64_t seed = size_bytes;
	void *data = malloc(size_bytes);

	random_fill(&seed, data, size_bytes);

	bool done = fsimg_edit_put(editor, path, 0644, size_bytes, err) &&
	    fsimg_edit_write(editor, data, size_bytes, 0, err);

	free(data);
	return done;
}

static bool
populate(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	(void)context;
	return fsimg_edit_mkdir(editor, "/one", 0755, err) &&
	    fsimg_edit_mkdir(editor, "/one/two", 0700, err) &&
	    put(editor, "/one/small", 700, err) && put(editor, "/one/two/large", 220 * KIB, err) &&
	    put(editor, "/doomed", 30 * KIB, err) &&
	    fsimg_edit_link(editor, "/one/small", "/hard", err) &&
	    fsimg_edit_symlink(editor, "one/two", "/soft", err);
}

/* On FFS, this writes over blocks and inodes that the state before it needs. */
static bool
rearrange(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	(void)context;
	return fsimg_edit_remove(editor, "/doomed", false, err) &&
	    put(editor, "/heir", 31 * KIB, err) && put(editor, "/soft/large", 150 * KIB, err) &&
	    fsimg_edit_rename(editor, "/one/two", "/two", err) &&
	    fsimg_edit_chmod(editor, "/one", 077, 0, 0, true, err) &&
	    fsimg_edit_chown(editor, "/two", 100, 100, true, err);
}

static bool
clear_out(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	(void)context;
	return fsimg_edit_remove(editor, "/two", true, err) &&
	    fsimg_edit_rename(editor, "/heir", "/hard", err);
}

static bool
put_a_megabyte(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	(void)context;
	return put(editor, "/megabyte", MIB, err);
}

static fsimg_edit_work *const all_operations[] = {populate, rearrange, clear_out, NULL};

struct run {
	struct device *image, *journal; /* watched; LFS has no journal */
	struct device *bare;            /* the image as the cut left it */
	bool was_clean, has_hashes;
	size_t count;                      /* of transactions */
	char *trees[MAX_TRANSACTIONS + 1]; /* after so many */
	size_t ended_at[MAX_TRANSACTIONS]; /* the events by the time that each had returned */
	size_t seen[MAX_TRANSACTIONS + 1];
	size_t torn;
	size_t undone_from; /* the events after these are those of undoing it all */
};

/*
 * Between the two superblock writes of LFS, the checkpoints differ and each is whole. FreeBSD's
 * superblock has its hash and a flag in another sector than the rest of the mark.
 */
static void
refuse_problem(void *context, const struct fsimg_problem *problem)
{
	const bool *mark_may_be_torn = context;

	if (*mark_may_be_torn &&
	    (strcmp(problem->kind->id, "ffs-super-hash") == 0 ||
		strcmp(problem->kind->id, "volume-unclean") == 0))
		return;
	if (problem->kind->severity != FSIMG_NOTE &&
	    strcmp(problem->kind->id, "lfs-checkpoints-differ") != 0)
		ck_abort_msg("%s: %s", problem->kind->id, problem->message);
}

static void
assert_sound(struct device *image, bool mark_may_be_torn)
{
	struct fsimg_open_options opening = {.size = sizeof(opening), .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {.size = sizeof(checking),
	    .context = &mark_may_be_torn,
	    .found = refuse_problem,
	    .read_data = true};
	struct fsimg_volume *volume = handle_open(image, &opening, &error);

	ok(volume != NULL && fsimg_check(volume, &checking, &error));
	fsimg_close(volume);
}

/* The tree is that after `least` transactions, or after one more up to `most`. */
static void
assert_state(struct run *run, struct device *image, size_t least, size_t most)
{
	char *tree = tree_of_device(image);
	size_t state = least < most && strcmp(tree, run->trees[least]) != 0 ? most : least;

	assert_same_tree(run->trees[state], tree);
	if (run->was_clean)
		assert_sound(image, run->has_hashes && image == run->bare);
	run->seen[state]++;
	free(tree);
}

/* What `lfstool undo` or `lfstool undo --finish` would make of the survivors. */
static void
assert_recovers(
    struct run *run, struct power_cut *cut, enum direction direction, size_t least, size_t most)
{
	struct device *image = overlay_open(power_cut_survivor(cut, run->image), &error);
	struct device *log = overlay_open(power_cut_survivor(cut, run->journal), &error);
	struct undo_journal *journal = undo_load(log, &error);

	if (journal != NULL && undo_is_in_effect(journal))
		ok(undo_apply(journal, image, direction, false, &error));
	else
		ck_assert_uint_eq(least, 0);
	assert_state(run, image, least, most);
	undo_close(journal);
	device_close(log);
	device_close(image);
}

/* A cut in the undoing may leave any of the states. */
static void
look_at_undoing(struct run *run, struct power_cut *cut)
{
	if (!owns_up(run->bare)) {
		char *tree = tree_of_device(run->bare);
		size_t state = 0;

		while (state < run->count && strcmp(tree, run->trees[state]) != 0)
			state++;
		free(tree);
		assert_state(run, run->bare, state, state);
	}
	assert_recovers(run, cut, BACKWARD, 0, 0);
}

static void
look_at_survivor(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;
	size_t durable = 0;

	run->bare = power_cut_survivor(cut, run->image);
	if (events > run->undone_from) {
		look_at_undoing(run, cut);
		return;
	}
	while (durable < run->count && run->ended_at[durable] <= events)
		durable++;

	size_t begun = min_u64(durable + 1, run->count);

	if (run->journal != NULL && owns_up(run->bare))
		run->torn++;
	else
		assert_state(run, run->bare, durable, begun);
	if (run->journal == NULL)
		return;
	assert_recovers(run, cut, FORWARD, durable, begun);
	assert_recovers(run, cut, BACKWARD, 0, 0);
}

static void
transact_all(struct run *run, struct power_cut *cut, fsimg_edit_work *const *works)
{
	struct fsimg_change *change = change_open(run->image, run->journal, NULL, false, &error);
	struct fsimg_editor *editor = change == NULL ? NULL : fsimg_edit_open(change, &error);

	ok(editor != NULL);
	for (; *works != NULL; works++) {
		ok(fsimg_edit_transact(editor, *works, NULL, &error));
		run->ended_at[run->count++] = power_cut_events(cut);
		run->trees[run->count] = tree_of_device(run->image);
		ck_assert(strcmp(run->trees[run->count - 1], run->trees[run->count]) != 0);
	}
	fsimg_edit_close(editor);
	ok(fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	assert_sound(run->image, false);
}

static void
undo_all(const struct run *run)
{
	struct undo_journal *journal = undo_load(run->journal, &error);

	ok(journal != NULL && undo_apply(journal, run->image, BACKWARD, false, &error));
	undo_close(journal);
}

static bool
has_hashes(struct device *image)
{
	struct ffs_super_copy primary;

	ffs_primary_read(image, &primary);
	return ffs_has_hash(&primary.sb, CK_SUPERBLOCK);
}

/* Closes the image. */
static void
cut_everywhere(struct device *image, bool is_lfs, bool is_clean, fsimg_edit_work *const *works)
{
	struct device *journal = memory_device(64 * MIB);
	struct power_cut *cut = power_cut_new();
	struct run run = {.image = power_cut_watch(cut, image),
	    .journal = is_lfs ? NULL : power_cut_watch(cut, journal),
	    .was_clean = is_clean,
	    .has_hashes = !is_lfs && has_hashes(image),
	    .trees = {tree_of_device(image)}};

	transact_all(&run, cut, works);
	run.undone_from = power_cut_events(cut);
	if (run.has_hashes)
		undo_all(&run);
	power_cut_explore(cut, power_cut_events(cut), TORN_VARIANTS, look_at_survivor, &run);
	ck_assert(is_lfs || run.torn > 0);
	for (size_t state = 0; state <= run.count; state++) {
		ck_assert_uint_gt(run.seen[state], 0);
		free(run.trees[state]);
	}
	power_cut_free(cut);
	device_close(journal);
	device_close(image);
}

START_TEST(every_format_survives)
{
	cut_everywhere(empty_volume(_i, 24 * MIB), fsimg_is_lfs(variant_options(_i, 0).format),
	    true, all_operations);
}
END_TEST

START_TEST(check_hashes_survive)
{
	struct device *image = empty_volume(6, 24 * MIB);

	make_freebsd(image);
	cut_everywhere(image, false, true, all_operations);
}
END_TEST

START_TEST(a_transaction_that_must_clean_survives)
{
	struct fsimg_build_options options = variant_options(_i, 11 * MIB);

	options.segment_bytes = 128 * KIB;

	struct device *image = aged_volume(&options, 15, 1);
	struct fsimg_volume *volume = handle_open(image, NULL, &error);

	ck_assert_uint_lt(lfs_of(volume->vol)->sb.nclean * options.segment_bytes, MIB);
	fsimg_close(volume);
	cut_everywhere(image, true, true, (fsimg_edit_work *const[]){put_a_megabyte, NULL});
}
END_TEST

/* What the crash had synced is in the tree both before and after. */
START_TEST(a_transaction_that_rolls_forward_survives)
{
	cut_everywhere(fixture_device(_i == 0 ? "crash/lfs-fsync.img" : "crash/lfs-orphan.img"),
	    true, false, (fsimg_edit_work *const[]){populate, NULL});
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, every_format_survives, 0, VARIANT_COUNT);
	tcase_add_test(cases, check_hashes_survive);
	tcase_add_loop_test(cases, a_transaction_that_must_clean_survives, 0, 4);
	tcase_add_loop_test(cases, a_transaction_that_rolls_forward_survives, 0, 2);
}
