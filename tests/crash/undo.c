/* The undo journal: its format, its refusals, and power cuts while it is written or used. */
#include "change/change.h"
#include "io/undo/apply.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"

#include <string.h>

#define IMAGE "lfs/v2-empty.img"
#define SCRATCH_AT (2 * MIB) /* clean segments, which nothing reads */
#define COMMITS 3
#define VARIANTS 6

/* Writes that overlap those of other commits, and one where a barrier comes first. */
static void
scribble(struct fsimg_change *change, uint64_t *seed)
{
	uint8_t bytes[5000];

	for (int i = 0; i < 4; i++) {
		random_fill(seed, bytes, sizeof(bytes));
		ok(device_write(change->handle.dev, bytes, 1 + random_below(seed, sizeof(bytes)),
		    SCRATCH_AT + random_below(seed, 32 * KIB), &error));
	}
	ok(device_zero(change->handle.dev, KIB, SCRATCH_AT + random_below(seed, 32 * KIB), &error));
	ok(device_write(change->handle.dev, bytes, SECTOR_BYTES, 8 * KIB, &error));
}

struct run {
	struct power_cut *cut;
	struct device *before, *blank, *image, *journal;
	size_t ends[COMMITS]; /* of each commit, in events */
	struct device *states[COMMITS];
	size_t interrupted;
};

static struct device *
snapshot(struct device *image, struct device *before)
{
	struct device *copy = overlay_open(before, &error);
	uint8_t bytes[64 * KIB];

	ok(device_read(image, bytes, sizeof(bytes), 0, &error) &&
	    device_write(copy, bytes, sizeof(bytes), 0, &error));
	ok(device_read(image, bytes, sizeof(bytes), SCRATCH_AT, &error) &&
	    device_write(copy, bytes, sizeof(bytes), SCRATCH_AT, &error));
	return copy;
}

static struct run
run_change(uint64_t seed)
{
	struct run run = {.cut = power_cut_new(),
	    .before = fixture_device(IMAGE),
	    .blank = memory_device(16 * MIB)};

	run.image = power_cut_watch(run.cut, run.before);
	run.journal = power_cut_watch(run.cut, run.blank);

	struct fsimg_change *change = change_open(run.image, run.journal, NULL, false, &error);

	ok(change != NULL && fsimg_change_commit(change, &error) && power_cut_events(run.cut) == 0);
	for (int i = 0; i < COMMITS; i++) {
		scribble(change, &seed);
		ok(fsimg_change_commit(change, &error));
		run.ends[i] = power_cut_events(run.cut);
		run.states[i] = snapshot(run.image, run.before);
	}
	ok(fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	return run;
}

static void
run_free(struct run *run)
{
	for (int i = 0; i < COMMITS; i++)
		device_close(run->states[i]);
	power_cut_free(run->cut);
	device_close(run->before);
	device_close(run->blank);
}

/* Finishing gives the last transaction that the journal has, which includes each that returned. */
static void
look(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;
	struct device *journal_dev = power_cut_survivor(cut, run->journal);
	struct undo_journal *journal = undo_load(journal_dev, &error);
	uint64_t count = journal == NULL ? 0 : journal->status.transactions;

	undo_close(journal);
	ck_assert(count == COMMITS || events < run->ends[count]);
	run->interrupted += assert_recoverable(power_cut_survivor(cut, run->image), journal_dev,
	    run->before, count == 0 ? NULL : run->states[count - 1]);
}

START_TEST(many_commits_and_their_undoing_survive_any_cut)
{
	struct run run = run_change(_i);
	struct undo_journal *journal = undo_load(run.journal, &error);

	ok(journal != NULL && undo_apply(journal, run.image, BACKWARD, false, &error));
	ck_assert(same_bytes(run.image, run.before, run.before));
	undo_close(journal);
	power_cut_explore(run.cut, _i, VARIANTS, look, &run);
	ck_assert_uint_gt(run.interrupted, COMMITS * VARIANTS);
	run_free(&run);
}
END_TEST

static void
flip(struct device *dev, uint64_t offset)
{
	uint8_t byte;

	ok(device_read(dev, &byte, 1, offset, &error));
	byte ^= 0x10;
	ok(device_write(dev, &byte, 1, offset, &error));
}

/* Whether it was undone, exactly. If not, nothing was written. */
static bool
try_undo(struct device *image, struct device *journal_dev, struct device *before)
{
	struct device *target = overlay_open(image, &error),
		      *copy = overlay_open(journal_dev, &error);
	struct undo_journal *journal = undo_load(copy, &error);
	bool undone = journal != NULL && undo_apply(journal, target, BACKWARD, false, &error);

	ok(undone ? same_bytes(target, before, before)
		  : overlay_is_empty(target) && overlay_is_empty(copy));
	undo_close(journal);
	device_close(copy);
	device_close(target);
	return undone;
}

/* A bad status sector is made up for by the other. */
START_TEST(a_damaged_journal_is_refused)
{
	struct run run = run_change(0);
	struct undo_journal *journal = undo_load(run.journal, &error);

	for (uint64_t at = 0; at < journal->status.end; at += at < 2 * KIB ? 3 : 61) {
		flip(run.journal, at);
		ok(try_undo(run.image, run.journal, run.before) ==
		    (at >= SECTOR_BYTES && at < 3 * SECTOR_BYTES));
		flip(run.journal, at);
	}
	for (uint64_t end = 0; end < journal->status.end; end += 499) {
		struct window cut_short = window_onto(run.journal, 0, end);

		ok(!try_undo(run.image, &cut_short.dev, run.before));
	}
	undo_close(journal);
	run_free(&run);
}
END_TEST

START_TEST(an_image_that_changed_since_is_refused)
{
	static const uint64_t places[] = {0, 8 * KIB + 100, 64 * KIB, 300 * KIB};
	struct run run = run_change(0);

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		flip(run.image, places[i]);
		ck_assert(!try_undo(run.image, run.journal, run.before) &&
		    strstr(error.message, "has changed since") != NULL);
		flip(run.image, places[i]);
	}
	ok(try_undo(run.image, run.journal, run.before));
	run_free(&run);
}
END_TEST

struct flaky {
	struct device dev;
	int countdown;
};

/* One write stops half-way, as on a disk that fills up. */
static bool
flaky_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	bool fails = ((struct flaky *)dev)->countdown-- == 0;

	if (fails)
		error_set(err, FSIMG_IO, "the disk is full");
	return device_write(dev->below, data, fails ? length / 2 : length, offset, err) && !fails;
}

START_TEST(a_failed_commit_is_taken_back)
{
	static const struct device_ops ops = {.write = flaky_write, .zero = device_pass_zero};
	struct device *before = fixture_device(IMAGE), *image = overlay_open(before, &error),
		      *journal = memory_device(MIB);
	struct flaky flaky = {{&ops, image, image->size_bytes}, -1};
	struct fsimg_change *change = change_open(&flaky.dev, journal, NULL, false, &error);
	uint64_t seed = 1;

	scribble(change, &seed);
	ok(fsimg_change_commit(change, &error));

	struct device *first = snapshot(image, before);

	flaky.countdown = _i;
	scribble(change, &seed);
	fails_with(FSIMG_IO, fsimg_change_commit(change, &error));
	fails_with(FSIMG_INVALID, fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	ck_assert(
	    same_bytes(image, first, before) && !assert_recoverable(image, journal, before, first));
	device_close(first);
	device_close(journal);
	device_close_down_to(image, NULL);
}
END_TEST

START_TEST(neighbours_are_joined_and_the_superblocks_go_last)
{
	static const struct fsimg_range last[] = {{64 * KIB, 512}, {8 * KIB, 512}};
	static const struct {
		uint64_t offset, length;
		bool after_barrier;
	} expected[] = {{4 * KIB, 4 * KIB, false}, {8 * KIB + 512, 3584, false}, {MIB, MIB, false},
	    {2 * MIB, 512, false}, {64 * KIB, 512, true}, {8 * KIB, 512, true}};
	struct device *overlay = overlay_open(memory_device(4 * MIB), &error);
	step_list steps = {0};

	ok(device_zero(overlay, MIB, MIB + 512, &error) && device_zero(overlay, 1, MIB, &error));
	ok(device_zero(overlay, 8 * KIB, 4 * KIB, &error) &&
	    device_zero(overlay, 512, 64 * KIB, &error));
	ok(transaction_plan(overlay, last, COUNT_OF(last), &steps, &error));
	ck_assert_uint_eq(steps.count, COUNT_OF(expected));
	for (size_t i = 0; i < steps.count; i++)
		ck_assert(steps.items[i].offset == expected[i].offset &&
		    steps.items[i].length == expected[i].length &&
		    steps.items[i].after_barrier == expected[i].after_barrier);
	free(steps.items);
	device_close_down_to(overlay, NULL);
}
END_TEST

/* Two writes to a volume at 4 KiB, on an image that then has `size_bytes`. */
static void
commit_text(struct undo_journal *journal, struct device *image, const char *text, uint64_t offset,
    uint64_t size_bytes)
{
	static const struct fsimg_range last = {0, SECTOR_BYTES};
	struct window volume = window_onto(image, 4 * KIB, 8 * KIB);
	struct device *overlay = overlay_open(&volume.dev, &error);
	struct size_change change;
	step_list steps = {0};

	ok(device_write(overlay, text, strlen(text), 0, &error) &&
	    device_write(overlay, text, strlen(text), offset, &error));
	ok(transaction_plan_size(image, size_bytes, &change, &steps, &error) &&
	    transaction_plan(overlay, &last, 1, &steps, &error) &&
	    transaction_plan_cut(image, size_bytes, &steps, &error));
	ok(journal == NULL || undo_append(journal, image, &steps, &error));
	ok(transaction_write(image, &steps, &(struct fsimg_listener){0}, &error));
	if (journal != NULL) {
		journal->status.applied++;
		journal->status.in_doubt = false;
		ok(undo_store_status(journal, &error));
	}
	free(steps.items);
	device_close(overlay);
}

static struct device *
small_image(void)
{
	struct device *image = memory_device(16 * KIB);

	memset(memory_device_bytes(image), 'a', 6 * KIB);
	return image;
}

/* Journals outlive releases: these must always be read as they are. */
START_TEST(version_1_is_read_as_it_was_released)
{
	struct device *before = small_image(), *image = overlay_open(before, &error);
	struct device *stored = fixture_device("undo/version-1.undo");

	commit_text(NULL, image, "first", 4 * KIB, 16 * KIB);
	ok(!try_undo(image, stored, before));
	commit_text(NULL, image, "second", KIB, 16 * KIB);
	ok(try_undo(image, stored, before));
	device_close(stored);
	device_close_down_to(image, NULL);
}
END_TEST

START_TEST(version_2_is_written_and_read_as_it_was_released)
{
	struct device *before = small_image(), *written = memory_device(MIB),
		      *image = overlay_open(before, &error);
	struct undo_journal *journal =
	    undo_new(written, 16 * KIB, (struct fsimg_range){4 * KIB, 8 * KIB}, 1700000000, &error);

	memset(memory_device_bytes(before) + 13 * KIB, 'z', 3 * KIB);
	commit_text(journal, image, "first", 4 * KIB, 16 * KIB);
	commit_text(journal, image, "cut", KIB, 13 * KIB + 100);
	commit_text(journal, image, "grown", 2 * KIB, 40 * KIB);

	struct device *stored = fixture_device("undo/version-2.undo");

	ck_assert_uint_eq(journal->status.end, stored->size_bytes);
	ck_assert_mem_eq(
	    memory_device_bytes(written), memory_device_bytes(stored), stored->size_bytes);
	ok(try_undo(image, stored, before));

	/* Undoing would cut this byte off. */
	flip(image, 30 * KIB);
	ck_assert(!try_undo(image, stored, before) && strstr(error.message, "30720-") != NULL);
	undo_close(journal);
	device_close(stored);
	device_close(written);
	device_close_down_to(image, NULL);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, many_commits_and_their_undoing_survive_any_cut, 0, 3);
	tcase_add_test(cases, a_damaged_journal_is_refused);
	tcase_add_test(cases, an_image_that_changed_since_is_refused);
	tcase_add_loop_test(cases, a_failed_commit_is_taken_back, 0, 3);
	tcase_add_test(cases, neighbours_are_joined_and_the_superblocks_go_last);
	tcase_add_test(cases, version_1_is_read_as_it_was_released);
	tcase_add_test(cases, version_2_is_written_and_read_as_it_was_released);
}
