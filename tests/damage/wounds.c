/*
 * From 2 to 200 wounds at once, on sound volumes and on crashed ones. docs/repair.md says how a
 * case is judged. WOUND_CASES sets the number of cases on each small volume, and then the figures
 * are printed; DAMAGE_SEED is the first case's seed. WOUND_VOLUMES keeps to the volumes whose name
 * holds that text, and DAMAGE_KEEP names a folder for the images of cases that fail.
 */
#include "api/salvage.h"
#include "change/change.h"
#include "io/device/overlay.h"
#include "support/damage.h"
#include "support/listing.h"
#include "support/memory_device.h"
#include "support/suite.h"
#include "ufs/content.h"

#include <stdio.h>

#define USUAL_CASES 20
#define MOST_WOUNDS 200

/* Without a fixture it is sample_volume. A large volume gets a fraction of the cases. */
static const struct {
	const char *name, *fixture;
	int variant;
	uint64_t divisor;
	bool has_crashed;
} volumes[] = {
    {"lfs", NULL, 1, 1, false},
    {"lfs64", NULL, 2, 1, false},
    {"lfs-crashed", "small/lfs-crashed.img", 0, 1, true},
    {"lfs-kernel-crashed", "crash/lfs-fsync.img", 0, 4, true},
    {"ufs1", NULL, 5, 1, false},
    {"ufs2ea", NULL, 8, 1, false},
    {"ufs2-wapbl", "small/ufs2-wapbl.img", 0, 1, true},
    {"ufs-kernel-wapbl", "crash/ffs-wapbl.img", 0, 4, true},
    {"ufs-kernel-dirty", "crash/ffs-dirty.img", 0, 4, true},
};

/* Rare cases, which are run along with the usual ones. A seed's millions give its volume. */
#define SEEDS_PER_VOLUME 1000000
static const uint64_t rare_seeds[] = {
    1000557, /* the root has a wild link count, and needs a lost+found */
    2000037, /* the log behind a gap has data that is wounded unseen */
    2000335, /* the end of the log cannot be read, but its summaries can */
    2000460, /* the checkpoint that is found in the log has a wrong data checksum */
    3000055, /* the only usable copy of an inode has a size, and no blocks yet */
    3000363, /* a file is created before a gap, and written in it */
    7000059, /* a directory's entry gets the number of a regular file */
};

/* Why a file can differ from the sound volume's, and yet not be named. */
enum blind_spot { IN_DATA, IN_INODE, IN_ENTRY, IN_TAIL, IN_LOST_LOG, BLIND_SPOTS };

struct trial {
	int volume;
	struct device *sound;
	struct targets targets;
	struct listing files;
	uint64_t clean, lossy, refused, failed, outdone, blind[BLIND_SPOTS];
};

struct wounded {
	uint64_t number;
	struct device *damaged, *image, *journal;
	range_list wounds;
	range_list unread; /* those that a rescue map tells of */
	struct fsimg_open_options opening;
	struct map named; /* the paths that the repair has reported as losses */
	struct listing before, salvaged, unwritten, after;
	bool has_lost_log; /* a loss is no one file's, such as that of a journal */
	bool was_outdated; /* to a reader, before the repair */
	bool is_blind[BLIND_SPOTS], has_failed;
	bool is_outdone; /* a repair in memory only has a file that the written one lacks */
};

static void
complain(struct wounded *one, const char *subject, const char *fault)
{
	if (!one->has_failed)
		printf("# seed %" PRIu64 ", %zu wounds: %.80s: %s\n", one->number,
		    one->wounds.count, subject, fault);
	one->has_failed = true;
}

static void
on_found(void *context, const struct fsimg_problem *problem)
{
	struct wounded *one = context;

	if (problem->lost && problem->ino == 0)
		one->has_lost_log = true;
	else if (problem->lost && problem->path != NULL)
		ok(map_add(&one->named, path_key(problem->path), &error) != NULL);
}

static bool
repair(struct wounded *one)
{
	struct fsimg_open_options opening = one->opening;

	opening.tolerant = true;

	struct fsimg_check_options options = {.size = sizeof(options), one, on_found};
	struct fsimg_change *change =
	    change_open(one->image, one->journal, &opening, false, &error);
	bool repaired = change != NULL && fsimg_repair(change, FSIMG_DAMAGE, &options, &error) &&
	    fsimg_change_finish(change, &error);

	fsimg_change_close(change);
	return repaired;
}

static void
list_and_close(struct listing *listing, struct fsimg_volume *volume)
{
	if (volume != NULL)
		listing_make(listing, volume->vol, false);
	fsimg_close(volume);
}

static bool
is_named(const struct wounded *one, const struct listed *file)
{
	return map_find(&one->named, path_key(file->path)) != NULL;
}

static bool
meet(const range_list *wounds, const range_list *places)
{
	for (size_t i = 0; i < places->count; i++) {
		for (size_t n = 0; n < wounds->count; n++) {
			if (ranges_overlap(places->items[i], wounds->items[n]))
				return true;
		}
	}
	return false;
}

/* A file that is not as it was on the sound volume. */
static void
judge_harmed(const struct trial *trial, struct wounded *one, const struct listed *file)
{
	bool is_gone = listed_at(&one->after, file->path) == NULL;
	bool has_wounded_path = false;

	if (is_named(one, file))
		return;
	for (const struct listed *above = file;
	     (above = listed_parent(&trial->files, above)) != NULL;) {
		if (is_gone && is_named(one, above))
			return;
		has_wounded_path |=
		    meet(&one->wounds, &above->data) || meet(&one->wounds, &above->metadata);
	}
	if (!is_gone && meet(&one->unread, &file->data))
		complain(one, file->path, "was not all rescued, and is not named");
	else if (one->has_lost_log)
		one->is_blind[IN_LOST_LOG] = true;
	else if (meet(&one->wounds, &file->metadata))
		one->is_blind[IN_INODE] = true;
	else if (meet(&one->wounds, &file->data))
		one->is_blind[IN_DATA] = true;
	else if (has_wounded_path)
		one->is_blind[IN_ENTRY] = true;
	else if (meet(&one->wounds, &trial->targets.unreplayed))
		one->is_blind[IN_TAIL] = true;
	else
		complain(one, file->path, "was spared, and has changed unnamed");
}

/* LFS checksums only the first word of a block, so the log's own data may be wounded unseen. */
static bool
differs_only_by_wounds(
    const struct trial *trial, const struct wounded *one, const struct listed *sound)
{
	struct device *dev = overlay_open(trial->sound, &error);
	uint8_t block[MAX_BLOCK_BYTES];
	struct listing listing = {0};

	for (size_t i = 0; i < sound->data.count; i++) {
		struct fsimg_range place = sound->data.items[i];

		ok(device_read(one->damaged, block, place.length, place.offset, &error) &&
		    device_write(dev, block, place.length, place.offset, &error));
	}
	list_and_close(&listing, handle_open(dev, NULL, &error));

	const struct listed *wounded = listed_at(&listing, sound->path);
	bool is_same = wounded != NULL && listing_has(&one->after, wounded);

	listing_free(&listing);
	device_close_down_to(dev, trial->sound);
	return is_same;
}

/* A reader stops at a gap in the log, and so may have seen what the log went on to change. */
static bool
is_as_logged(const struct trial *trial, const struct wounded *one, const struct listed *file)
{
	const struct listed *sound = listed_at(&trial->files, file->path);

	return one->was_outdated &&
	    (sound == NULL
		    ? listed_at(&one->after, file->path) == NULL
		    : listing_has(&one->after, sound) || differs_only_by_wounds(trial, one, sound));
}

static void
judge_files(const struct trial *trial, struct wounded *one)
{
	for (size_t i = 0; i < one->before.files.count; i++) {
		const struct listed *file = &one->before.files.items[i];

		if (file->is_whole && !listing_has(&one->after, file) && !is_named(one, file) &&
		    !is_as_logged(trial, one, file))
			complain(one, file->path, "the repair has changed it, and not said so");
	}
	for (size_t i = 0; i < trial->files.files.count; i++) {
		const struct listed *file = &trial->files.files.items[i];

		if (listing_has(&one->after, file))
			continue;
		if (listing_has(&one->salvaged, file))
			complain(one, file->path, "salvage has it whole, and the repair has not");
		if (!one->is_outdone && listing_has(&one->unwritten, file)) {
			printf("# seed %" PRIu64 ": only the repair in memory keeps %.80s\n",
			    one->number, file->path);
			one->is_outdone = true;
		}
		judge_harmed(trial, one, file);
	}
}

static void
judge_repair(struct trial *trial, struct wounded *one)
{
	struct fsimg_salvage_options options = {.size = sizeof(options), .losses = &ignored_losses};
	struct outcome outcome;

	if (!check_device(one->image, false, &outcome) || outcome.faults > 0)
		complain(one, "not clean", outcome.ids);

	struct fsimg_volume *before = handle_open(one->damaged, &one->opening, &error);

	one->was_outdated = before != NULL && before->info.outdated;
	list_and_close(&one->before, before);
	list_and_close(
	    &one->salvaged, handle_salvage(one->damaged, &one->opening, &options, &error));
	options.keep_deleted = true; /* and so it is repaired in memory only */
	list_and_close(
	    &one->unwritten, handle_salvage(one->damaged, &one->opening, &options, &error));
	if (one->unwritten.files.count == 0)
		complain(one, "salvage", error.message);
	list_and_close(&one->after, handle_open(one->image, NULL, &error));
	judge_files(trial, one);
	if (!overlay_is_empty(one->image))
		assert_undone(one->image, one->journal);
	trial->clean++;
	trial->outdone += one->is_outdone;
	trial->lossy += one->named.count > 0 || one->has_lost_log;
	for (size_t i = 0; i < BLIND_SPOTS; i++)
		trial->blind[i] += one->is_blind[i];
}

/* As many cases have under 20 wounds as have more. */
static uint64_t
wound_count(uint64_t *seed)
{
	return 2 + random_below(seed, random_below(seed, 2) == 0 ? 18 : MOST_WOUNDS - 1);
}

/* In one case of four, the sectors and blocks that are hit were never rescued. */
static void
wound(const struct trial *trial, struct wounded *one)
{
	uint64_t seed = one->number;

	for (uint64_t left = wound_count(&seed); left > 0; left--) {
		struct damage damage = damage_at_random(&trial->targets, one->damaged, &seed);

		ok(vector_push(&one->wounds, damage.range, &error));
		if (damage.field == NULL && one->number % 4 == 3)
			ok(vector_push(&one->unread, damage.range, &error));
	}
	one->opening = (struct fsimg_open_options){.size = sizeof(one->opening),
	    .unread = one->unread.items,
	    .unread_count = one->unread.count};
}

static void
run_case(struct trial *trial, uint64_t number)
{
	struct wounded one = {
	    number, overlay_open(trial->sound, &error), .journal = memory_device(GIB)};

	one.image = overlay_open(one.damaged, &error);
	wound(trial, &one);
	if (repair(&one)) {
		judge_repair(trial, &one);
	} else {
		printf("# seed %" PRIu64 " is refused: %s\n", number, error.message);
		ok(overlay_is_empty(one.image));
		trial->refused++;
	}
	if (one.has_failed || one.is_outdone || one.after.files.count == 0)
		keep_if_asked(one.damaged, volumes[trial->volume].name, number);
	trial->failed += one.has_failed;
	listing_free(&one.before);
	listing_free(&one.salvaged);
	listing_free(&one.after);
	listing_free(&one.unwritten);
	map_free(&one.named);
	free(one.wounds.items);
	free(one.unread.items);
	device_close(one.journal);
	device_close_down_to(one.image, trial->sound);
}

START_TEST(many_wounds_are_repaired_in_one_run)
{
	const char *fixture = volumes[_i].fixture, *wanted = getenv("WOUND_VOLUMES");

	if (wanted != NULL && strstr(volumes[_i].name, wanted) == NULL)
		return;

	struct trial trial = {.volume = _i,
	    .sound =
		fixture != NULL ? fixture_device(fixture) : sample_volume(volumes[_i].variant)};
	struct fsimg_volume *latest = handle_open(trial.sound, NULL, &error);
	struct fsimg_volume *on_disk = open_for_check(trial.sound);
	uint64_t count = number_setting("WOUND_CASES", USUAL_CASES) / volumes[_i].divisor;
	uint64_t first = number_setting("DAMAGE_SEED", (uint64_t)_i * SEEDS_PER_VOLUME);

	ok(latest != NULL && on_disk != NULL);
	ck_assert_int_eq(!on_disk->info.clean, volumes[_i].has_crashed);
	targets_find(&trial.targets, on_disk->vol);
	listing_make(&trial.files, latest->vol, true);
	for (uint64_t number = first; number < first + count; number++)
		run_case(&trial, number);
	for (size_t i = 0; getenv("WOUND_CASES") == NULL && i < COUNT_OF(rare_seeds); i++) {
		if (rare_seeds[i] / SEEDS_PER_VOLUME == (uint64_t)_i)
			run_case(&trial, rare_seeds[i]);
	}
	if (getenv("WOUND_CASES") != NULL)
		printf("# %s: %" PRIu64 " end clean (%" PRIu64 " with a loss), %" PRIu64
		       " refused, %" PRIu64 " fail, %" PRIu64
		       " do better in memory; unseen: %" PRIu64 " in data, %" PRIu64
		       " in an inode, %" PRIu64 " in an entry, %" PRIu64 " in the tail, %" PRIu64
		       " in a lost log\n",
		    volumes[_i].name, trial.clean, trial.lossy, trial.refused, trial.failed,
		    trial.outdone, trial.blind[IN_DATA], trial.blind[IN_INODE],
		    trial.blind[IN_ENTRY], trial.blind[IN_TAIL], trial.blind[IN_LOST_LOG]);
	fflush(stdout);
	ck_assert_uint_eq(trial.failed, 0);
	ck_assert_uint_le(trial.refused, count / 20);
	listing_free(&trial.files);
	targets_free(&trial.targets);
	fsimg_close(latest);
	fsimg_close(on_disk);
	device_close(trial.sound);
}

SUITE(cases)
{
	tcase_add_loop_test(cases, many_wounds_are_repaired_in_one_run, 0, COUNT_OF(volumes));
}
