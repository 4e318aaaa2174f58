/* The power is cut at every write of a repair. */
#include "io/device/overlay.h"
#include "io/undo/apply.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"
#include "support/tree.h"
#include "support/wreck.h"

#define TORN_VARIANTS 2

static const char *const fixtures[] = {"damaged/lfs-miscount.img",
    "damaged/lfs-mangled-directory.img", "crash/lfs-orphan.img", "crash/lfs-fsync.img",
    "damaged/ffs-mangled-directory.img", "crash/ffs-dirty.img"};

struct trial {
	struct device *before, *after;
	struct device *image, *journal; /* as watched */
	range_list written;
	bool is_lfs;
	struct outcome old_problems;
	char *new_tree;
	size_t as_before, as_repaired, torn;
};

static bool
has_bytes_of(const struct trial *trial, struct device *image, struct device *model)
{
	uint8_t ours[SECTOR_BYTES], theirs[SECTOR_BYTES];

	for (const struct fsimg_range *r = trial->written.items;
	     r < trial->written.items + trial->written.count; r++) {
		for (uint64_t at = r->offset; at < r->offset + r->length; at += SECTOR_BYTES) {
			ok(device_read(image, ours, sizeof(ours), at, &error) &&
			    device_read(model, theirs, sizeof(theirs), at, &error));
			if (memcmp(ours, theirs, sizeof(ours)) != 0)
				return false;
		}
	}
	return true;
}

static struct device *
copy_of(struct device *dev)
{
	struct device *copy = overlay_open(dev, &error);

	ok(copy != NULL);
	return copy;
}

/* A journal that is not yet whole is of no use, and then the image must be untouched. */
static void
recover(const struct trial *trial, struct power_cut *cut, enum direction direction)
{
	struct device *image = copy_of(power_cut_survivor(cut, trial->image));
	struct device *journal_device = copy_of(power_cut_survivor(cut, trial->journal));
	struct undo_journal *journal = undo_load(journal_device, &error);
	bool was_untouched = has_bytes_of(trial, image, trial->before);
	bool moved = journal != NULL && undo_apply(journal, image, direction, false, &error);

	ok(moved || was_untouched);
	ok(has_bytes_of(trial, image, direction == FORWARD ? trial->after : trial->before) ||
	    (was_untouched && has_bytes_of(trial, image, trial->before)));
	undo_close(journal);
	device_close(journal_device);
	device_close(image);
}

/* Between the two superblocks the checkpoints differ, and the older is the one that counts. */
static void
read_without_journal(struct trial *trial, struct device *image)
{
	struct outcome now;

	ok(check_device(image, false, &now));
	if (now.faults == 0) {
		char *tree = tree_of_device(image);

		assert_same_tree(trial->new_tree, tree);
		free(tree);
		trial->as_repaired++;
		return;
	}
	ok(now.faults - has_problem(&now, "lfs-checkpoints-differ") == trial->old_problems.faults);
	ok(memcmp(&now.census, &trial->old_problems.census, sizeof(now.census)) == 0);
	trial->as_before++;
}

static void
look(void *context, struct power_cut *cut, size_t events)
{
	struct trial *trial = context;

	(void)events;
	recover(trial, cut, BACKWARD);
	recover(trial, cut, FORWARD);
	if (trial->is_lfs)
		read_without_journal(trial, power_cut_survivor(cut, trial->image));
	else
		trial->torn += assert_marked_or_whole(
		    power_cut_survivor(cut, trial->image), trial->before, trial->after);
}

START_TEST(a_cut_repair_can_be_undone_or_finished)
{
	struct power_cut *cut = power_cut_new();
	struct device *blank = memory_device(GIB);
	struct trial trial = {
	    .before = fixture_device(fixtures[_i]), .is_lfs = strstr(fixtures[_i], "lfs-") != NULL};
	struct outcome outcome;

	trial.image = power_cut_watch(cut, trial.before);
	trial.journal = power_cut_watch(cut, blank);
	trial.after = copy_of(trial.image);
	ok(check_device(trial.before, false, &trial.old_problems));
	ok(repair_device(trial.image, trial.journal, FSIMG_DAMAGE, &outcome));
	assert_clean(trial.after);
	trial.new_tree = tree_of_device(trial.after);

	/* The same repair again shows which bytes to compare. */
	struct device *rehearsal = copy_of(trial.before);

	ok(repair_device(rehearsal, NULL, FSIMG_DAMAGE, &outcome) &&
	    overlay_ranges(rehearsal, &trial.written, &error));
	ck_assert_uint_gt(power_cut_explore(cut, (uint64_t)_i, TORN_VARIANTS, look, &trial), 10);
	ck_assert(trial.is_lfs ? trial.as_before > 0 && trial.as_repaired > 0 : trial.torn > 0);
	free(trial.new_tree);
	free(trial.written.items);
	device_close(rehearsal);
	device_close(trial.after);
	power_cut_free(cut);
	device_close(blank);
	device_close(trial.before);
}

SUITE(cases)
{
	tcase_add_loop_test(cases, a_cut_repair_can_be_undone_or_finished, 0, COUNT_OF(fixtures));
}
