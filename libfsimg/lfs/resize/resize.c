/*
 * The checkpoint that changes the size. Like any other it only appends, and counts once the
 * superblocks are written.
 */
#include "lfs/resize/resize.h"

#include "lfs/accounts.h"
#include "lfs/check/check.h"
#include "lfs/super.h"
#include "lfs/write/ifile.h"
#include "lfs/write/update.h"
#include "ufs/change.h"

#define LEAST_BACKUP_INTERVAL 5
#define MOST_BACKUP_ADDR INT32_MAX /* NetBSD reads them in 32 bits, on LFS64 too */

static bool
move_ifile_block(struct lfs *fs, uint64_t from, uint64_t to, struct fsimg_error *err)
{
	struct inode *ifile = staged_inode(&fs->vol, IFILE_INO);
	uint8_t *source = stage_block(&fs->vol, ifile, (int64_t)from, true, err);
	uint8_t *target =
	    source == NULL ? NULL : stage_block(&fs->vol, ifile, (int64_t)to, false, err);

	if (target == NULL)
		return false;
	memcpy(target, source, fs->vol.block_bytes);
	memset(source, 0, fs->vol.block_bytes);
	return true;
}

/* From `old_lbn` to where the geometry now has it. The table's new blocks are zeros: all clean. */
static bool
shift_inode_map(struct lfs *fs, uint64_t old_lbn, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct inode *ifile = stage_inode(vol, IFILE_INO, err);
	uint64_t new_lbn = fs->entries_lbn, count = vol->inode_limit / fs->entries_per_block;
	bool ok = ifile != NULL;

	if (ok && new_lbn > old_lbn)
		ifile->size = (new_lbn + count) * vol->block_bytes;
	for (uint64_t done = 0; ok && new_lbn != old_lbn && done < count; done++) {
		uint64_t i = new_lbn > old_lbn ? count - 1 - done : done;

		ok = move_ifile_block(fs, old_lbn + i, new_lbn + i, err);
	}
	for (uint64_t lbn = old_lbn + count; ok && lbn < new_lbn; lbn++)
		ok = stage_block(vol, ifile, (int64_t)lbn, false, err) != NULL;
	return ok && content_set_size(vol, ifile, (new_lbn + count) * vol->block_bytes, err);
}

/* The records that follow the nearer end in its block belong to new segments, or to none. */
static bool
clear_records_from(struct lfs *fs, uint64_t segment, struct fsimg_error *err)
{
	struct ifile_place place = seguse_place(fs, segment);
	uint8_t *raw = place.offset == 0 ? NULL : ifile_stage(fs, place, err);

	if (raw != NULL)
		memset(raw, 0, fs->vol.block_bytes - place.offset);
	return raw != NULL || place.offset == 0;
}

static bool
set_available(struct lfs *fs, uint64_t old_count, struct fsimg_error *err)
{
	struct bitmap *available = &fs->update->available;
	struct log_writer *log = &fs->update->log;
	uint64_t count = fs->segment_count, nearer = min_u64(count, old_count);

	if (log->segment >= count)
		return fail(err, FSIMG_INVALID, "internal error: the head lies past the new end");
	if (!bitmap_resize(available, count, err))
		return false;
	bitmap_fill(available, nearer, max_u64(count, old_count) - nearer, count > old_count);
	if (!bitmap_test(available, log->next_segment))
		log->next_segment = next_available(fs, log->segment);
	if (log->last_segment >= count)
		log->last_segment = log->segment;
	return true;
}

/* Spreads the backups that the volume lacks over the clean segments from `first` on. */
static bool
add_backups(struct lfs *fs, uint64_t first, struct fsimg_error *err)
{
	const struct bitmap *available = &fs->update->available;
	uint64_t *places = fs->sb.sboffs;
	uint64_t end = min_u64(fs->segment_count, segment_of(fs, MOST_BACKUP_ADDR));
	size_t used = LFS_SUPERBLOCKS;

	while (used > 1 && places[used - 1] == 0)
		used--;

	uint64_t interval =
	    max_u64(LEAST_BACKUP_INTERVAL, sub_capped(end, first) / (LFS_SUPERBLOCKS - used + 1));

	for (uint64_t segment = first; used < LFS_SUPERBLOCKS; used++) {
		segment = bitmap_find(available, min_u64(segment + interval, end), end, true);
		if (segment == end && used == 1)
			segment = bitmap_find(available, 1, end, true);
		if (segment == end)
			break;
		places[used] = segment_start(fs, segment);
		if (!device_zero(
			fs->vol.dev, LFS_PAD_BYTES, addr_offset(&fs->vol, places[used]), err) ||
		    !seguse_put(fs, segment, &(struct seguse){.flags = SEGUSE_SUPERBLOCK}, err))
			return false;
	}
	lfs_derive_fields(fs, &fs->sb);
	return places[1] != 0 ||
	    fail(err, FSIMG_NO_SPACE, "no clean segment is left for the second superblock");
}

/* They must have the new geometry, or the Ifile could not be read with their help. */
static bool
write_backups(struct lfs *fs, struct fsimg_error *err)
{
	uint8_t raw[LFS_SUPER_BYTES];

	memcpy(raw, fs->origin.raw, sizeof(raw));
	lfs_super_encode(&fs->sb, fs->how, raw);
	for (size_t i = LFS_CHECKPOINT_SLOTS; i < LFS_SUPERBLOCKS; i++) {
		if (fs->sb.sboffs[i] != 0 &&
		    !device_write(fs->vol.dev, raw, sizeof(raw),
			addr_offset(&fs->vol, fs->sb.sboffs[i]), err))
			return false;
	}
	return true;
}

static bool
checkpoint_at_size(struct lfs *fs, uint64_t size_bytes, struct fsimg_error *err)
{
	uint64_t old_count = fs->segment_count, old_lbn = fs->entries_lbn;

	if (!lfs_begin_changes(fs, err))
		return false;
	fs->sb = resized_super(fs, size_bytes);
	lfs_set_geometry(fs);
	return set_available(fs, old_count, err) && shift_inode_map(fs, old_lbn, err) &&
	    clear_records_from(fs, min_u64(old_count, fs->segment_count), err) &&
	    add_backups(
		fs, fs->sb.sboffs[1] == 0 ? 0 : min_u64(old_count, fs->segment_count), err) &&
	    stage_checkpoint(&fs->vol, err) && write_backups(fs, err);
}

bool
lfs_resize(struct volume *vol, uint64_t size_bytes, struct mover *mover, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct lfs_super sb = resized_super(fs, size_bytes);

	if (sb.size == fs->sb.size)
		return true;
	if (sb.nseg >= fs->segment_count)
		return checkpoint_at_size(fs, size_bytes, err);
	return vacate_end(fs, &sb, mover, err) && checkpoint_at_size(fs, size_bytes, err) &&
	    (lfs_has_room(&fs->sb) ||
		fail(err, FSIMG_NO_SPACE,
		    "its files cannot be packed so tightly that a kernel could still write to it"));
}
