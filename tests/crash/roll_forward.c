/* Roll-forward after a power cut at any write of the kernel's, and at any of its own. */
#include "change/change.h"
#include "io/device/overlay.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/recovery.h"
#include "support/suite.h"
#include "support/tree.h"

#include <fsimg/check.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdio.h>

#define TRACE_WRITES 191
#define VARIANTS 2

static const char *const crashed[] = {"crash/lfs-fsync", "crash/lfs-be",
    "crash/lfs-stale-superblocks", "crash/lfs-orphan", "crash/ffs-wapbl"};

static void
roll_forward(struct device *image, struct device *journal)
{
	struct fsimg_change *change = change_open(image, journal, NULL, false, &error);

	ok(change != NULL && change_roll_forward(change, &error) &&
	    fsimg_change_finish(change, &error));
	fsimg_change_close(change);
}

static void
fail_unless_note(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	ck_assert_msg(
	    problem->kind->severity == FSIMG_NOTE, "%s: %s", problem->kind->id, problem->message);
}

/* Nothing is replayed: all must be in the checkpoint. */
static struct fsimg_volume *
open_checked(struct device *image)
{
	struct fsimg_open_options options = {.size = sizeof(options), .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {.size = sizeof(checking), .found = fail_unless_note};
	struct fsimg_volume *volume = handle_open(image, &options, &error);

	ok(volume != NULL && fsimg_check(volume, &checking, &error));
	return volume;
}

struct run {
	struct device *before, *image, *journal;
	char *tree;
	bool is_lfs;
	size_t interrupted, torn;
};

static void
look(void *context, struct power_cut *cut, size_t events)
{
	struct run *run = context;
	struct device *image = power_cut_survivor(cut, run->image);

	(void)events;
	if (!run->is_lfs)
		run->torn += assert_marked_or_whole(image, run->before, run->image);
	if (!assert_recoverable(
		image, power_cut_survivor(cut, run->journal), run->before, run->image))
		return;
	run->interrupted++;
	if (!run->is_lfs)
		return;

	/* Without the journal: it reads the same, and a second roll-forward puts it right. */
	char *tree = tree_of_device(image);

	assert_same_tree(run->tree, tree);
	free(tree);
	roll_forward(image, NULL);

	struct fsimg_volume *volume = open_checked(image);

	assert_same_tree(run->tree, tree = tree_of_volume(volume));
	free(tree);
	fsimg_close(volume);
}

START_TEST(survives_a_cut_at_each_of_its_own_writes)
{
	char name[64];

	snprintf(name, sizeof(name), "%s.img", crashed[_i]);

	struct power_cut *cut = power_cut_new();
	struct device *journal = memory_device(GIB);
	struct run run = {.before = fixture_device(name), .journal = power_cut_watch(cut, journal)};

	run.image = power_cut_watch(cut, run.before);
	roll_forward(run.image, run.journal);

	struct fsimg_volume *volume = open_checked(run.image);
	char *tree = tree_of_volume(volume);

	run.is_lfs = fsimg_is_lfs(fsimg_info(volume)->format);
	fsimg_close(volume);
	snprintf(name, sizeof(name), "%s.mtree", crashed[_i]);
	assert_same_tree(run.tree = tree_of_fixture(name), tree);
	power_cut_explore(cut, _i, VARIANTS, look, &run);
	ck_assert_uint_gt(run.interrupted, 0);
	ck_assert(run.is_lfs || run.torn > 0);
	power_cut_free(cut);
	device_close(run.before);
	device_close(journal);
	free(run.tree);
	free(tree);
}
END_TEST

struct promise {
	char path[256];
	uint64_t size_bytes;
	char digest[2 * SHA256_DIGEST_SIZE + 1];
};

static void
assert_kept(struct fsimg_volume *volume, const struct promise *promise, size_t writes)
{
	struct fsimg_file *file = fsimg_file_open(volume, promise->path, false, &error);
	uint8_t *content = malloc(promise->size_bytes + 1), digest[SHA256_DIGEST_SIZE];
	char hex[sizeof(promise->digest)] = "";
	struct sha256_ctx hash;

	ck_assert_msg(
	    file != NULL && fsimg_read(file, content, promise->size_bytes, 0, NULL, &error),
	    "after %zu writes: %s", writes, error.message);
	sha256_init(&hash);
	sha256_update(&hash, promise->size_bytes, content);
	sha256_digest(&hash, sizeof(digest), digest);
	base16_encode_update(hex, sizeof(digest), digest);
	ck_assert_msg(strcmp(hex, promise->digest) == 0, "after %zu writes: %s has other content",
	    writes, promise->path);
	free(content);
	fsimg_file_close(file);
}

static void
judge_cut(struct device *disk, const struct promise *promises, size_t count, size_t writes)
{
	struct device *image = overlay_open(disk, &error);

	roll_forward(image, NULL);

	struct fsimg_volume *volume = open_checked(image);

	for (size_t i = 0; i < count; i++)
		assert_kept(volume, &promises[i], writes);
	if (writes == TRACE_WRITES) {
		char *expected = tree_of_fixture("crash/lfs-trace.mtree"),
		     *actual = tree_of_volume(volume);

		assert_same_tree(expected, actual);
		free(expected);
		free(actual);
	}
	fsimg_close(volume);
	device_close(image);
}

/* Each cut is judged just before the next write, with every promise made until then. */
START_TEST(keeps_what_was_synced_at_each_cut_of_a_kernel_trace)
{
	struct device *disk = fixture_device("crash/lfs-trace.img"),
		      *data = fixture_device("crash/lfs-trace.data");
	FILE *trace = fopen(fixture_path("crash/lfs-trace.writes"), "r");
	VECTOR(struct promise) promises = {0};
	uint64_t offset, length, taken = 0;
	size_t writes = 0;
	char line[512];

	while (fgets(line, sizeof(line), trace) != NULL) {
		struct promise promise;

		if (sscanf(line, "synced %255s %" SCNu64 " %64s", promise.path, &promise.size_bytes,
			promise.digest) == 3) {
			ok(vector_push(&promises, promise, &error));
			continue;
		}
		ck_assert_int_eq(sscanf(line, "write %" SCNu64 " %" SCNu64, &offset, &length), 2);
		judge_cut(disk, promises.items, promises.count, writes++);
		ok(device_write(disk, memory_device_bytes(data) + taken, length, offset, &error));
		taken += length;
	}
	ck_assert(writes == TRACE_WRITES && promises.count > 0);
	judge_cut(disk, promises.items, promises.count, writes);
	fclose(trace);
	free(promises.items);
	device_close(disk);
	device_close(data);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, survives_a_cut_at_each_of_its_own_writes, 0, COUNT_OF(crashed));
	tcase_add_test(cases, keeps_what_was_synced_at_each_cut_of_a_kernel_trace);
}
