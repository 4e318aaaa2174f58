/*
 * Wiping dead data. A dead block inside a partial segment cannot be zeroed, since the summary's
 * checksum covers it, so its segment is vacated first.
 */
#include "lfs/clean/clean.h"
#include "lfs/log/cursor.h"
#include "lfs/super.h"
#include "lfs/write/ifile.h"
#include "ufs/blockmap.h"
#include "ufs/slack.h"

struct victim {
	uint64_t segment, live_bytes;
};

struct wipe {
	struct cleaner *cleaner;
	struct log_cursor cursor;
	VECTOR(struct victim) victims;
	struct bitmap vacated;
	uint64_t start, end; /* the addresses waiting to be zeroed */
};

/* What the partials of a dirty segment hold. */
struct contents {
	uint64_t live_bytes;
	bool dead_data;   /* of a file, or a deleted inode */
	bool other_past;  /* slack, or metadata as it once was */
	bool seeks_slack; /* which takes reading */
};

static bool
has_used_slack(struct volume *vol, const struct inode *inode, const struct block *block)
{
	uint8_t data[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;

	return block_has_slack(vol, inode, block) &&
	    (!device_read(
		 vol->uncached, data, block->size_bytes, addr_offset(vol, block->addr), &ignored) ||
		slack_clear(vol, inode, block, data));
}

/* Each step of a cleaner leaves an old Ifile, which differs from the next only in addresses. */
static bool
is_past_ifile(const struct partial *partial, uint64_t ino)
{
	return ino == IFILE_INO && (partial->summary.flags & SS_CLEAN) == 0;
}

/* An old copy of an indirect block that is still in use tells nothing of what files held. */
static void
weigh_block(struct wipe *wipe, const struct logged_block *logged, struct contents *contents)
{
	struct volume *vol = &wipe->cleaner->fs->vol;
	struct fsimg_error ignored;
	struct block current;
	struct inode inode;
	bool exists = inode_read(vol, logged->ino, &inode, &ignored) &&
	    inode_has_blocks(vol, &inode) &&
	    block_find(vol, &inode, logged->block.lbn, &current, &ignored) && current.addr != 0;

	if (!exists || current.addr != logged->block.addr) {
		contents->dead_data |= is_file_data(logged);
		contents->other_past |= !exists || inode.gen != logged->version ||
		    is_past_ifile(&wipe->cursor.partial, logged->ino);
		return;
	}
	contents->live_bytes += current.size_bytes;
	contents->dead_data |= current.size_bytes < logged->block.size_bytes;
	if (contents->seeks_slack && !contents->other_past)
		contents->other_past = has_used_slack(vol, &inode, &current);
}

/* The access time is the Ifile's. */
static bool
differs_only_in_place(const struct volume *vol, struct inode old, const struct inode *current)
{
	if (inode_has_blocks(vol, current)) {
		memcpy(old.db, current->db, sizeof(old.db));
		memcpy(old.ib, current->ib, sizeof(old.ib));
	}
	old.atime = current->atime;
	old.atimensec = current->atimensec;
	old.disk_offset = current->disk_offset;
	return memcmp(&old, current, sizeof(old)) == 0;
}

/* An inode that is gone may be a symlink, with its target inside. */
static void
weigh_inodes(struct wipe *wipe, uint64_t addr, struct contents *contents)
{
	struct lfs *fs = wipe->cleaner->fs;
	struct volume *vol = &fs->vol;
	uint8_t block[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;
	struct inode logged, current;

	if (!device_read(vol->dev, block, fs->inode_block_bytes, addr_offset(vol, addr), &ignored))
		return;
	for (uint64_t at = 0; at < fs->inode_block_bytes; at += vol->inode_bytes) {
		inode_decode(vol, block + at, &logged);
		if (logged.inumber == 0)
			contents->other_past |= !all_zero(block + at, vol->inode_bytes);
		else if (!inode_read(vol, logged.inumber, &current, &ignored) ||
		    current.gen != logged.gen)
			contents->dead_data = true;
		else if (current.disk_offset == addr_offset(vol, addr) + at)
			contents->live_bytes += vol->inode_bytes;
		else if (logged.inumber == IFILE_INO)
			contents->other_past |= is_past_ifile(&wipe->cursor.partial, IFILE_INO);
		else
			contents->other_past |= !differs_only_in_place(vol, logged, &current);
	}
}

/* Leaves the cursor at the end of the segment's partials. */
static struct contents
weigh_segment(struct wipe *wipe, uint64_t segment, const struct seguse *use, bool seeks_slack)
{
	const struct partial *partial = &wipe->cursor.partial;
	struct contents contents = {.seeks_slack = seeks_slack};

	log_seek_segment(&wipe->cursor, segment);
	for (uint64_t n = 0; n < use->nsums && log_next(&wipe->cursor); n++) {
		for (size_t i = 0; i < partial->block_count; i++)
			weigh_block(wipe, &partial->blocks[i], &contents);
		for (size_t i = 0; i < partial->inode_block_count; i++)
			weigh_inodes(wipe, partial->inode_blocks[i], &contents);
	}
	return contents;
}

/* Where summaries do not account for all that is live, anything may lie between. */
static bool
add_victim(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct wipe *wipe = context;
	const struct lfs *fs = wipe->cleaner->fs;
	bool thorough = wipe->cleaner->clears_slack;

	if (use == NULL)
		return false;
	if ((use->nbytes == 0 && segment != fs->update->log.segment) ||
	    bitmap_test(&wipe->vacated, segment))
		return true;
	if (!progress_count(&fs->vol.listener, "reading the log", segment, fs->segment_count, err))
		return false;

	struct contents contents = weigh_segment(wipe, segment, use, thorough);

	if (!contents.dead_data && contents.live_bytes == use->nbytes &&
	    !(thorough && contents.other_past))
		return true;
	bitmap_set(&wipe->vacated, segment);
	return vector_push(&wipe->victims, ((struct victim){segment, use->nbytes}), err);
}

/* Where room is short, these make the room for the rest. */
static int
emptiest_first(const void *left, const void *right)
{
	const struct victim *a = left, *b = right;

	return a->live_bytes != b->live_bytes ? compare_u64(a->live_bytes, b->live_bytes)
					      : compare_u64(a->segment, b->segment);
}

static bool
vacate_victims(struct wipe *wipe, struct fsimg_error *err)
{
	segment_list segments = {0};

	wipe->victims.count = 0;
	if (!seguse_scan(wipe->cleaner->fs, add_victim, wipe, err) ||
	    !vector_reserve(&segments, wipe->victims.count, err))
		return false;
	vector_sort(&wipe->victims, emptiest_first);
	for (size_t i = 0; i < wipe->victims.count; i++)
		segments.items[segments.count++] = wipe->victims.items[i].segment;

	bool ok = lfs_vacate_all(wipe->cleaner, &segments, err);

	free(segments.items);
	return ok;
}

static bool
zero_waiting(struct wipe *wipe, struct fsimg_error *err)
{
	const struct mover *mover = wipe->cleaner->mover;
	const struct volume *vol = &wipe->cleaner->fs->vol;

	return wipe->start == wipe->end ||
	    mover->wipe(mover->context, addr_offset(vol, wipe->end - wipe->start),
		addr_offset(vol, wipe->start), err);
}

static bool
zero_unused(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct wipe *wipe = context;
	struct lfs *fs = wipe->cleaner->fs;
	uint64_t start = segment_log_start(fs, segment);

	if (use == NULL)
		return false;
	if ((use->flags & SEGUSE_DIRTY) != 0) {
		if (weigh_segment(wipe, segment, use, false).live_bytes != use->nbytes)
			return true;
		start = wipe->cursor.next_addr;
	}
	if (start != wipe->end) {
		if (!zero_waiting(wipe, err))
			return false;
		wipe->start = start;
	}
	wipe->end = segment_end(fs, segment);
	return true;
}

/* Each round outdates more of the Ifile. No segment is chosen twice, so the rounds end. */
bool
lfs_wipe(struct cleaner *cleaner, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	struct wipe wipe = {.cleaner = cleaner};
	bool ok = log_cursor_open(&wipe.cursor, fs, err) &&
	    bitmap_resize(&wipe.vacated, fs->segment_count, err) && vacate_victims(&wipe, err);

	while (ok && cleaner->clears_slack && wipe.victims.count > 0)
		ok = vacate_victims(&wipe, err);
	ok = ok && seguse_scan(fs, zero_unused, &wipe, err) && zero_waiting(&wipe, err);
	log_cursor_close(&wipe.cursor);
	bitmap_free(&wipe.vacated);
	free(wipe.victims.items);
	return ok;
}

/* A kernel leaves the access time of a deleted file in the inode map. */
static bool
clear_if_free(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	if (entry == NULL)
		return false;
	if (ino < FSIMG_ROOT_INO || !ifile_entry_is_free(entry) ||
	    (entry->atime_sec == 0 && entry->atime_nsec == 0))
		return true;

	struct ifile_entry cleared = *entry;

	cleared.atime_sec = cleared.atime_nsec = 0;
	return ifile_entry_put(context, ino, &cleared, err);
}

/* Segments that are dirty but empty wait for a checkpoint too. */
static bool
end_step_if_due(struct cleaner *cleaner, struct fsimg_error *err)
{
	const struct lfs *fs = cleaner->fs;

	return (fs->update->releasing.count == 0 && staged_file(&fs->vol, IFILE_INO) == NULL) ||
	    cleaner_end_step(cleaner, err);
}

bool
lfs_trim(struct clean_job *job, struct fsimg_error *err)
{
	struct cleaner cleaner;
	bool ok = cleaner_open(&cleaner, lfs_of(job->vol), &job->mover, err);

	cleaner.is_scratch_copy = job->open_original != NULL;
	cleaner.ignores_checksums = true; /* the check has tested them all */
	cleaner.clears_slack = true;
	ok = ok && ifile_entry_scan(cleaner.fs, clear_if_free, cleaner.fs, err) &&
	    end_step_if_due(&cleaner, err) && lfs_wipe(&cleaner, err);
	cleaner_close(&cleaner);
	return ok;
}

bool
lfs_stamp(struct volume *vol, const struct mover *mover, struct fsimg_error *err)
{
	for (size_t i = 0; i < LFS_CHECKPOINT_SLOTS; i++) {
		struct lfs_super_copy copy;

		lfs_super_read_copy(lfs_of(vol), i, &copy);
		if (copy.fault != NULL)
			continue;
		copy.sb.tstamp = later_time(vol, copy.sb.tstamp);
		lfs_super_encode(&copy.sb, copy.how, copy.raw);
		if (!mover->patch(
			mover->context, copy.raw, sizeof(copy.raw), copy.disk_offset, err))
			return false;
	}
	return true;
}
