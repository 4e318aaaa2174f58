#include "ufs/verdict.h"

#include "base/hash.h"
#include "ufs/content.h"
#include "ufs/format.h"
#include "ufs/stage.h"

/* What a file's pointers add up to. */
struct tally {
	uint64_t held; /* in the unit of the inode's count */
	bool is_known; /* every pointer could be read */
	bool goes_past_end;
	uint64_t first_hole_lbn, holes_end_lbn;
};

struct hearing {
	struct volume *vol;
	const struct inode *inode;
	const struct fsimg_losses *losses;
	uint64_t offset, end;
	/* Bytes that are not yet reported, since the next may join them. */
	struct fsimg_range run;
	bool run_is_wiped;
	struct fsimg_error why;
};

void
verdicts_init(struct verdicts *verdicts)
{
	*verdicts = (struct verdicts){0};
	pthread_mutex_init(&verdicts->lock, NULL);
}

void
verdicts_free(struct verdicts *verdicts)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&verdicts->tallies, &at)) != NULL;)
		free(entry->pointer);
	map_free(&verdicts->tallies);
	kept_free(&verdicts->kept);
	if (verdicts->evidence != NULL)
		verdicts->free_evidence(verdicts->evidence);
	pthread_mutex_destroy(&verdicts->lock);
}

static bool
is_staged(const struct volume *vol, const struct inode *inode, const struct block *block)
{
	return staged_data(vol, inode->inumber, block->lbn) != NULL;
}

static void
add_hole(struct tally *tally, uint64_t start_lbn, uint64_t end_lbn)
{
	if (start_lbn >= end_lbn)
		return;
	if (tally->holes_end_lbn == 0)
		tally->first_hole_lbn = start_lbn;
	tally->holes_end_lbn = end_lbn;
}

static struct tally
count_pointers(struct volume *vol, const struct inode *inode)
{
	struct tally tally = {0};
	struct block_cursor cursor;
	enum block_event event;
	struct block block;
	uint64_t bytes = 0, next_lbn = 0;

	if (read_limit_end(vol, inode) != UINT64_MAX)
		return tally;
	block_cursor_all(&cursor, vol, inode);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		if (block_is_past_end(vol, inode, block.lbn)) {
			tally.goes_past_end = true;
			block_skip(&cursor, &block);
		} else if (!addr_is_placeholder(vol, inode, block.addr) ||
		    is_staged(vol, inode, &block)) {
			bytes += block.size_bytes;
			if (block.lbn >= 0) {
				add_hole(&tally, next_lbn, (uint64_t)block.lbn);
				next_lbn = (uint64_t)block.lbn + 1;
			}
		}
	}
	if (inode_has_blocks(vol, inode))
		add_hole(&tally, next_lbn, div_up(inode->size, vol->block_bytes));
	tally.held = bytes / vol->count_bytes;
	tally.is_known = event == BLOCK_END;
	return tally;
}

bool
counts_more_blocks(struct volume *vol, const struct inode *inode)
{
	struct tally tally = count_pointers(vol, inode);

	return tally.is_known && tally.held < inode->blocks;
}

/* A large file is read in many pieces, and must not be counted anew for each. */
static bool
find_tally(
    struct volume *vol, const struct inode *inode, struct tally *tally, struct fsimg_error *err)
{
	if (inode->size <= DIRECT_BLOCKS * vol->block_bytes) {
		*tally = count_pointers(vol, inode);
		return true;
	}

	/* The same inode may be met in several states. */
	uint64_t key = split_mix(inode->disk_offset) ^ inode->inumber;
	const uint64_t state[] = {
	    inode->size, inode->blocks, inode->ib[0], inode->ib[1], inode->ib[2]};

	for (size_t i = 0; i < COUNT_OF(state); i++)
		key = split_mix(key) ^ state[i];
	pthread_mutex_lock(&vol->verdicts.lock);

	struct map_entry *entry = map_add(&vol->verdicts.tallies, key, err);
	struct tally *kept = entry == NULL ? NULL : entry->pointer;

	if (entry != NULL && kept == NULL &&
	    (entry->pointer = kept = allocate(1, sizeof(*kept), err)) != NULL)
		*kept = count_pointers(vol, inode);
	if (kept != NULL)
		*tally = *kept;
	pthread_mutex_unlock(&vol->verdicts.lock);
	return kept != NULL;
}

/* The reason is in `err`. An empty range is the whole file. */
static bool
doubt(const struct hearing *hearing, struct fsimg_range range, struct fsimg_error *err)
{
	return pass_loss(hearing->losses,
	    (struct fsimg_loss){.ino = hearing->inode->inumber,
		.offset = range.offset,
		.length = range.length,
		.suspect = true},
	    err);
}

/* The bytes of these data blocks that are in question; there may be none. */
static struct fsimg_range
bytes_of(const struct hearing *hearing, uint64_t start_lbn, uint64_t end_lbn)
{
	uint64_t block_bytes = hearing->vol->block_bytes;
	uint64_t start = max_u64(hearing->offset, mul_capped(start_lbn, block_bytes));

	return (struct fsimg_range){
	    start, sub_capped(min_u64(hearing->end, mul_capped(end_lbn, block_bytes)), start)};
}

/* The count is the only trace of pointers that were wiped, and of a size that has shrunk. */
static bool
judge_count(const struct hearing *hearing, struct fsimg_error *err)
{
	const struct inode *inode = hearing->inode;
	struct tally tally;

	if (!find_tally(hearing->vol, inode, &tally, err))
		return false;
	if (tally.goes_past_end) {
		error_set(
		    err, FSIMG_DAMAGED, "it has blocks past its end, so its size may be wrong");
		return doubt(hearing, (struct fsimg_range){0}, err);
	}
	/*
	 * A count of 0 was never kept. Nor does one know of pointers that were made up in memory.
	 */
	if (!tally.is_known || tally.held == inode->blocks || inode->blocks == 0 ||
	    (tally.held > inode->blocks && staged_file(hearing->vol, inode->inumber) != NULL))
		return true;
	error_set(err, FSIMG_DAMAGED, "its block count is %" PRIu64 ", but it holds %" PRIu64,
	    inode->blocks, tally.held);
	if (tally.held > inode->blocks || tally.holes_end_lbn == 0)
		return doubt(hearing, (struct fsimg_range){0}, err);

	struct fsimg_range holes = bytes_of(hearing, tally.first_hole_lbn, tally.holes_end_lbn);

	error_append(err, ": its holes may once have been data");
	return holes.length == 0 || doubt(hearing, holes, err);
}

static bool
ask_format(const struct hearing *hearing, const struct block *block, struct fsimg_error *err)
{
	struct volume *vol = hearing->vol;

	pthread_mutex_lock(&vol->verdicts.lock);

	bool ok = vol->kind->judge(vol, hearing->inode, block, err);

	pthread_mutex_unlock(&vol->verdicts.lock);
	return ok;
}

static bool
can_read(struct volume *vol, uint64_t disk_offset)
{
	struct fsimg_error ignored;
	uint8_t byte;

	return device_read(vol->uncached, &byte, 1, disk_offset, &ignored);
}

/* Fails if the block is suspect. One that is lost is left for the reading to report. */
static bool
judge_block(const struct hearing *hearing, const struct block *block, struct fsimg_error *err)
{
	struct volume *vol = hearing->vol;
	uint64_t start = addr_offset(vol, block->addr);
	struct fsimg_error ignored;

	if (is_staged(vol, hearing->inode, block))
		return true;
	if (block->addr == ADDR_UNWRITTEN && !vol->has_snapshots)
		return fail(err, FSIMG_DAMAGED, "it never reached the disk, and reads as zeros");
	if (!block_is_sound(vol, hearing->inode, block, &ignored) ||
	    ask_format(hearing, block, err))
		return true;
	return fsimg_is_loss(err) && !can_read(vol, start) &&
	    !can_read(vol, start + block->size_bytes - 1);
}

static bool
end_run(struct hearing *hearing, struct fsimg_error *err)
{
	struct fsimg_range run = hearing->run;

	if (run.length == 0)
		return true;
	hearing->run.length = 0;
	*err = hearing->why;
	return pass_loss(hearing->losses,
	    (struct fsimg_loss){.ino = hearing->inode->inumber,
		.offset = run.offset,
		.length = run.length,
		.suspect = !hearing->run_is_wiped},
	    err);
}

static bool
reads_as_zeros(struct volume *vol, const struct block *block)
{
	uint8_t data[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;

	return block->lbn >= 0 &&
	    device_read(
		vol->uncached, data, block->size_bytes, addr_offset(vol, block->addr), &ignored) &&
	    all_zero(data, block->size_bytes);
}

/*
 * A doubt about an indirect block is one about all that lies beneath it. Suspect data that is all
 * zeros has nothing left to deliver, and is lost.
 */
static bool
add_to_run(struct hearing *hearing, const struct block *block, struct fsimg_error *why,
    struct fsimg_error *err)
{
	struct volume *vol = hearing->vol;
	bool is_wiped = reads_as_zeros(vol, block);
	uint64_t first_lbn = lbn_first(vol, block->lbn);
	struct fsimg_range *run = &hearing->run,
			   range =
			       bytes_of(hearing, first_lbn, first_lbn + lbn_reach(vol, block->lbn));

	if (is_wiped)
		error_set(why, FSIMG_DAMAGED, "it was wiped: no checksum bears out its zeros");
	if (run->length > 0 && run->offset + run->length == range.offset &&
	    strcmp(why->message, hearing->why.message) == 0) {
		run->length += range.length;
		return true;
	}
	if (!end_run(hearing, err))
		return false;
	*run = range;
	hearing->run_is_wiped = is_wiped;
	hearing->why = *why;
	return true;
}

static bool
judge_blocks(struct hearing *hearing, struct fsimg_error *err)
{
	struct volume *vol = hearing->vol;
	struct block_cursor cursor;
	enum block_event event;
	struct fsimg_error why;
	struct block block;

	block_cursor_range(&cursor, vol, hearing->inode, hearing->offset / vol->block_bytes,
	    div_up(min_u64(hearing->end, read_limit_end(vol, hearing->inode)), vol->block_bytes));
	while ((event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event != BLOCK_FOUND || judge_block(hearing, &block, &why))
			continue;
		if (!fsimg_is_loss(&why)) {
			*err = why;
			return false;
		}
		if (!add_to_run(hearing, &block, &why, err))
			return false;
		block_skip(&cursor, &block);
	}
	return end_run(hearing, err);
}

/* An initializer would clear the room for a message, for every read. */
static void
open_hearing(struct hearing *hearing, struct volume *vol, const struct inode *inode,
    struct fsimg_range range, const struct fsimg_losses *losses)
{
	hearing->vol = vol;
	hearing->inode = inode;
	hearing->losses = losses;
	hearing->offset = range.offset;
	hearing->end = range.offset + range.length;
	hearing->run.length = 0;
}

bool
verdict_on_blocks(struct volume *vol, const struct inode *inode, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	struct hearing hearing;

	open_hearing(&hearing, vol, inode, (struct fsimg_range){0, inode->size}, losses);
	return judge_blocks(&hearing, err);
}

bool
verdict_on_byte(
    struct volume *vol, const struct inode *inode, uint64_t offset, struct fsimg_error *err)
{
	struct hearing hearing;

	open_hearing(&hearing, vol, inode, (struct fsimg_range){offset, 1}, NULL);
	return judge_blocks(&hearing, err);
}

bool
verdict_on_range(struct volume *vol, const struct inode *inode, uint64_t offset, uint64_t end,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct hearing hearing;

	open_hearing(&hearing, vol, inode, (struct fsimg_range){offset, end - offset}, losses);
	if (!ask_format(&hearing, NULL, err) && !doubt(&hearing, (struct fsimg_range){0}, err))
		return false;
	/* A snapshot has marks among its pointers, and copies of the volume's own metadata. */
	if (vol->has_snapshots && (inode->flags & FSIMG_SF_SNAPSHOT) != 0)
		return true;
	return judge_count(&hearing, err) && judge_blocks(&hearing, err);
}

static bool
judge_attributes(struct volume *vol, const struct inode *inode, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	const struct hearing hearing = {.vol = vol, .inode = inode, .losses = losses};

	for (uint64_t i = 0; i < ATTRIBUTE_BLOCKS; i++) {
		int64_t lbn = attribute_lbn(i);
		struct block block = {lbn, inode->extb[i], block_size_at(vol, inode, lbn)};

		if (block.addr != 0 && !judge_block(&hearing, &block, err)) {
			error_prefix(err, "its attributes");
			return doubt(&hearing, (struct fsimg_range){0}, err);
		}
	}
	return true;
}

bool
verdict_on_file(struct volume *vol, const struct inode *inode, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	return verdict_on_range(vol, inode, 0, inode->size, losses, err) &&
	    (!vol->has_attributes || inode->extsize == 0 ||
		judge_attributes(vol, inode, losses, err));
}

bool
read_judged(
    struct volume *vol, void *buffer, size_t length, uint64_t disk_offset, struct fsimg_error *err)
{
	pthread_mutex_lock(&vol->verdicts.lock);

	bool was_kept =
	    vol->write == NULL && kept_read(&vol->verdicts.kept, buffer, length, disk_offset);

	pthread_mutex_unlock(&vol->verdicts.lock);
	return was_kept || device_read(vol->uncached, buffer, length, disk_offset, err);
}
