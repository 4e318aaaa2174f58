/*
 * Wiping dead data. A dead block inside a partial segment cannot be zeroed, since the summary's
 * checksum covers it, so its segment is vacated first.
 */
#include "lfs/clean/clean.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"

struct wipe {
	struct cleaner *cleaner;
	struct log_cursor cursor;
	segment_list victims;
	uint64_t start, end; /* the addresses waiting to be zeroed */
};

/* What the partials of a dirty segment hold. */
struct contents {
	uint64_t live_bytes;
	bool dead_data;
};

/* Old copies of the Ifile and of indirect blocks tell nothing of what files held. */
static void
weigh_block(struct lfs *fs, const struct logged_block *logged, struct contents *contents)
{
	uint64_t live_bytes = logged_live_bytes(fs, logged);

	contents->live_bytes += live_bytes;
	if (live_bytes == 0 && is_file_data(logged))
		contents->dead_data = true;
}

/* An inode that is gone may be a symlink, with its target inside. */
static void
weigh_inodes(struct lfs *fs, uint64_t addr, struct contents *contents)
{
	struct volume *vol = &fs->vol;
	uint8_t block[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;
	struct inode logged, current;

	if (!device_read(vol->dev, block, fs->inode_block_bytes, addr_offset(vol, addr), &ignored))
		return;
	for (uint64_t at = 0; at < fs->inode_block_bytes; at += vol->inode_bytes) {
		inode_decode(vol, block + at, &logged);
		if (logged.inumber == 0)
			continue;
		if (!inode_read(vol, logged.inumber, &current, &ignored) ||
		    current.gen != logged.gen)
			contents->dead_data = true;
		else if (current.disk_offset == addr_offset(vol, addr) + at)
			contents->live_bytes += vol->inode_bytes;
	}
}

/* Leaves the cursor at the end of the segment's partials. */
static struct contents
weigh_segment(struct wipe *wipe, uint64_t segment, const struct seguse *use)
{
	struct lfs *fs = wipe->cleaner->fs;
	const struct partial *partial = &wipe->cursor.partial;
	struct contents contents = {0};

	log_seek_segment(&wipe->cursor, segment);
	for (uint64_t n = 0; n < use->nsums && log_next(&wipe->cursor); n++) {
		for (size_t i = 0; i < partial->block_count; i++)
			weigh_block(fs, &partial->blocks[i], &contents);
		for (size_t i = 0; i < partial->inode_block_count; i++)
			weigh_inodes(fs, partial->inode_blocks[i], &contents);
	}
	return contents;
}

/* Where summaries do not account for all that is live, anything may lie between. */
static bool
add_victim(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct wipe *wipe = context;

	if (use == NULL || use->nbytes == 0)
		return use != NULL;

	struct contents contents = weigh_segment(wipe, segment, use);

	return (!contents.dead_data && contents.live_bytes == use->nbytes) ||
	    vector_push(&wipe->victims, segment, err);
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
		if (weigh_segment(wipe, segment, use).live_bytes != use->nbytes)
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

bool
lfs_wipe(struct cleaner *cleaner, struct fsimg_error *err)
{
	struct wipe wipe = {.cleaner = cleaner};

	if (!log_cursor_open(&wipe.cursor, cleaner->fs, err))
		return false;

	bool ok = seguse_scan(cleaner->fs, add_victim, &wipe, err) &&
	    lfs_vacate_all(cleaner, &wipe.victims, err) &&
	    seguse_scan(cleaner->fs, zero_unused, &wipe, err) && zero_waiting(&wipe, err);

	log_cursor_close(&wipe.cursor);
	free(wipe.victims.items);
	return ok;
}
