/*
 * Random damage to volumes that a kernel wrote and that we built. DAMAGE_CASES sets the number of
 * cases on each volume, and then the figures are printed; DAMAGE_SEED is the first case's seed.
 * DAMAGE_KEEP names a folder for the damaged images, each as FORMAT-SEED.img.
 */
#include "io/device/overlay.h"
#include "support/damage.h"
#include "support/memory_device.h"
#include "support/suite.h"
#include "ufs/content.h"
#include "ufs/walk.h"

#include <stdio.h>
#include <zlib.h>

#define USUAL_CASES 40
#define MAX_DEPTH 256
#define REFUSALS_PER_CENT 1
#define REFUSALS_BY_CHANCE 1 /* in a run of the usual length */

/* NULL stands for sample_volume, of the variant beside it. */
static const struct {
	const char *fixture;
	int variant;
} volumes[] = {{"lfs/v2-8k.img", 0}, {"lfs/lfs64-le.img", 0}, {"lfs/v2-aged.img", 0}, {NULL, 1},
    {NULL, 3}, {"ffs/ufs1-le.img", 0}, {"ffs/ufs2-be.img", 0}, {"ffs/ufs2-quota.img", 0}, {NULL, 5},
    {NULL, 8}};

struct known_file {
	struct inode inode;
	uint64_t parent_offset; /* of its directory's inode */
	uint64_t digest;
	VECTOR(struct fsimg_range) places; /* its inode and all of its blocks */
};

struct trial {

	struct device *sound;
	struct volume *vol;
	struct targets targets;
	VECTOR(struct known_file) files;
	uint64_t ancestors[MAX_DEPTH]; /* where the inodes above the walk's file lie */
	uint64_t unnoticed, repaired, lossy, silent, refused;
};

static bool
digest_of(struct volume *vol, const struct inode *inode, uint64_t *digest)
{
	uint8_t bytes[MAX_BLOCK_BYTES];
	struct fsimg_span span;

	*digest = inode->mode ^ inode->size << 16;
	for (uint64_t at = 0; at < inode->size; at += span.length) {
		content_span(vol, inode, at, inode->size, &span, &error);
		if (span.kind == FSIMG_SPAN_HOLE)
			continue;
		span.length = min_u64(span.length, vol->block_bytes);
		if (!content_read(vol, inode, bytes, span.length, at, NULL, &error))
			return false;
		*digest += crc32((uLong)(at / vol->block_bytes), bytes, (uInt)span.length);
	}
	return true;
}

/* Directories and quota files change with the repairs of other files. */
static bool
learn_file(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct trial *trial = context;
	struct volume *vol = trial->vol;
	struct known_file file = {.inode = *step->inode};
	struct block_cursor cursor;
	struct block block;

	ok(step->depth < MAX_DEPTH);
	trial->ancestors[step->depth] = file.inode.disk_offset;
	if (inode_is_directory(&file.inode))
		return true;
	file.parent_offset = trial->ancestors[step->depth - 1];
	ok(digest_of(vol, &file.inode, &file.digest));
	ok(vector_push(
	    &file.places, ((struct fsimg_range){file.inode.disk_offset, vol->inode_bytes}), err));
	block_cursor_all(&cursor, vol, &file.inode);
	while (block_next(&cursor, &block) == BLOCK_FOUND)
		ok(vector_push(&file.places,
		    ((struct fsimg_range){addr_offset(vol, block.addr), block.size_bytes}), err));
	return vector_push(&trial->files, file, err);
}

static bool
is_touched(const struct known_file *file, struct fsimg_range damage)
{
	for (size_t i = 0; i < file->places.count; i++) {
		if (ranges_overlap(file->places.items[i], damage))
			return true;
	}
	return false;
}

static bool
is_intact(const struct known_file *file, struct volume *after)
{
	struct inode inode;
	uint64_t digest;

	return inode_read(after, file->inode.inumber, &inode, &error) &&
	    digest_of(after, &inode, &digest) && digest == file->digest;
}

static bool
is_reported(const struct outcome *outcome, uint64_t ino, struct fsimg_range range)
{
	ck_assert_uint_le(outcome->lossy, LISTED_LOSSES);
	for (size_t i = 0; i < outcome->lossy; i++) {
		if (outcome->losses[i].ino == ino &&
		    ranges_overlap(outcome->losses[i].range, range))
			return true;
	}
	return false;
}

/* Whether a data block that the damage missed has left the file, and no loss names it. */
static bool
has_silent_loss(struct volume *before, const struct inode *was, struct volume *after,
    struct fsimg_range damage, const struct outcome *outcome)
{
	uint8_t old[MAX_BLOCK_BYTES], new[MAX_BLOCK_BYTES];
	struct block_cursor cursor;
	struct block block;
	struct inode is;
	bool exists = inode_read(after, was->inumber, &is, &error);

	block_cursor_range(&cursor, before, was, 0, div_up(was->size, before->block_bytes));
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		struct fsimg_range place = {addr_offset(before, block.addr), block.size_bytes};
		uint64_t at = (uint64_t)block.lbn * before->block_bytes;
		uint64_t length = min_u64(block.size_bytes, was->size - at);

		if (block.lbn < 0 || ranges_overlap(place, damage) ||
		    is_reported(outcome, was->inumber, (struct fsimg_range){at, length}))
			continue;
		ok(content_read(before, was, old, length, at, NULL, &error));
		if (!exists || is.size < at + length ||
		    !content_read(after, &is, new, length, at, NULL, &error) ||
		    memcmp(old, new, length) != 0)
			return true;
	}
	return false;
}

/*
 * One wrong value can be as plausible as the right one: a size, and on FFS a pointer to free space.
 * Nor does FFS keep any trace of an inode that is wiped together with its directory.
 */
static bool
is_beyond_notice(const struct trial *trial, const struct known_file *file,
    const struct damage *damage, const struct outcome *outcome)
{
	const char *field = damage->field != NULL ? damage->field : "";

	if (strcmp(field, "size") == 0)
		return outcome->lossy == 0;
	if (fsimg_is_lfs(trial->vol->format))
		return false;
	if (damage->field == NULL)
		return ranges_overlap(
			   (struct fsimg_range){file->parent_offset, 1}, damage->range) &&
		    outcome->lossy > 0;
	return (strcmp(field, "db") == 0 || strcmp(field, "a word") == 0) && outcome->lossy == 0;
}

static void
judge_files(struct trial *trial, struct device *image, uint64_t number, const struct damage *damage,
    const struct outcome *outcome)
{
	struct fsimg_volume *after = open_for_check(image);
	bool is_silent = false;

	ok(after != NULL);
	for (size_t i = 0; i < trial->files.count; i++) {
		const struct known_file *file = &trial->files.items[i];
		const char *fault = NULL;

		if (!is_touched(file, damage->range)) {
			fault = is_intact(file, after->vol) ? NULL : "was spared, but has changed";
		} else if (has_silent_loss(
			       trial->vol, &file->inode, after->vol, damage->range, outcome)) {
			is_silent = true;
			if (!is_beyond_notice(trial, file, damage, outcome))
				fault = "has lost data in silence";
		}
		if (fault != NULL)
			ck_abort_msg("seed %" PRIu64 ": %s: inode %" PRIu64 " %s, after:%s", number,
			    damage->text, file->inode.inumber, fault, outcome->ids);
	}
	trial->silent += is_silent && outcome->lossy == 0;
	fsimg_close(after);
}

static void
run_case(struct trial *trial, uint64_t number)
{
	uint64_t seed = number;
	struct device *damaged = overlay_open(trial->sound, &error);
	struct device *image = overlay_open(damaged, &error), *journal = memory_device(GIB);
	struct damage damage = damage_at_random(&trial->targets, damaged, &seed);
	struct outcome outcome;

	keep_if_asked(damaged, fsimg_format_name(trial->vol->format), number);
	if (!repair_device(image, journal, FSIMG_DAMAGE, &outcome)) {
		printf(
		    "# seed %" PRIu64 " is refused: %s: %s\n", number, damage.text, error.message);
		ok(overlay_is_empty(image));
		trial->refused++;
	} else {
		judge_files(trial, image, number, &damage, &outcome);
		assert_clean(image);
		ok(overlay_is_empty(image) == (outcome.faults == 0) ||
		    has_problem(&outcome, "lfs-stale-nextfree"));
		if (!overlay_is_empty(image))
			assert_undone(image, journal);
		trial->unnoticed += outcome.faults == 0;
		trial->repaired += outcome.faults > 0;
		trial->lossy += outcome.lossy > 0;
	}
	device_close(journal);
	device_close_down_to(image, trial->sound);
}

START_TEST(random_damage_is_repaired_or_refused)
{
	const char *fixture = volumes[_i].fixture;
	struct trial trial = {.sound = fixture != NULL ? fixture_device(fixture)
						       : sample_volume(volumes[_i].variant)};
	struct fsimg_volume *volume = open_for_check(trial.sound);
	uint64_t count = number_setting("DAMAGE_CASES", USUAL_CASES),
		 first = number_setting("DAMAGE_SEED", (uint64_t)_i * 1000000);

	ok(volume != NULL);
	trial.vol = volume->vol;

	struct inode root = inode_at(trial.vol, "/");

	targets_find(&trial.targets, trial.vol);
	ok(walk_tree(trial.vol, &root, "", learn_file, &trial, NULL, &error));
	for (uint64_t number = first; number < first + count; number++)
		run_case(&trial, number);
	if (count != USUAL_CASES)
		printf("# %s: %" PRIu64 " pass the check, %" PRIu64 " repaired (%" PRIu64
		       " with a loss), %" PRIu64 " refused; %" PRIu64 " lose data unseen\n",
		    fsimg_format_name(trial.vol->format), trial.unnoticed, trial.repaired,
		    trial.lossy, trial.refused, trial.silent);
	fflush(stdout);
	ck_assert_uint_gt(trial.repaired, count / 4);
	ck_assert_uint_le(
	    trial.refused, max_u64(count * REFUSALS_PER_CENT / 100, REFUSALS_BY_CHANCE));
	for (size_t i = 0; i < trial.files.count; i++)
		free(trial.files.items[i].places.items);
	free(trial.files.items);
	targets_free(&trial.targets);
	fsimg_close(volume);
	device_close(trial.sound);
}

SUITE(cases)
{
	tcase_add_loop_test(cases, random_damage_is_repaired_or_refused, 0, COUNT_OF(volumes));
}
