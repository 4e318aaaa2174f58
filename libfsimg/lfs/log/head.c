#include "lfs/log/head.h"

#include "lfs/ifile.h"

bool
head_move_past(struct lfs *fs, uint64_t addr, struct fsimg_error *err)
{
	struct lfs_super *sb = &fs->sb;
	struct log_cursor cursor;

	if (!log_cursor_open(&cursor, fs, err))
		return false;

	bool ok = log_read(&cursor, addr);

	if (ok) {
		sb->serial = cursor.partial.summary.serial;
		sb->tstamp = cursor.partial.summary.create;
		sb->offset = sb->lastpseg = next_partial(fs, &cursor.partial);
		sb->curseg = segment_start(fs, segment_of(fs, sb->offset));
		sb->nextseg = cursor.partial.summary.next;
		sb->pflags &= ~(uint64_t)LFS_PF_CLEAN;
	} else {
		*err = cursor.why;
	}
	log_cursor_close(&cursor);
	return ok;
}

static bool
open_checkpoint_at(struct lfs *fs, const struct log_index *index, struct indexed_partial *partial,
    uint64_t addr, struct fsimg_error *err)
{
	struct cleaner_info counts;

	if (!partial_is_sound(index, fs, partial, err) || !ifile_open(fs, addr, err) ||
	    !head_move_past(fs, partial->addr, err))
		return false;
	fs->sb.idaddr = addr;
	if (!cleaner_info_get(fs, &counts, err))
		return fsimg_is_loss(err);
	fs->sb.nclean = counts.clean;
	fs->sb.bfree = counts.bfree;
	fs->sb.avail = counts.avail;
	fs->sb.freehd = counts.free_head;
	return true;
}

/* Roll-forward follows serials without a gap, and stops at a wrong checksum. */
static bool
open_newest(struct lfs *fs, const struct log_index *index, struct fsimg_error *err)
{
	bool is_newest = true;

	for (size_t i = index->by_serial.count;
	     i-- > 0 && index->by_serial.items[i]->serial >= fs->sb.serial;) {
		struct indexed_partial *partial = index->by_serial.items[i];
		uint64_t addr = partial_checkpoint(index, fs, partial);

		is_newest &= !log_breaks_after(index, fs, i);
		if (addr != 0 && open_checkpoint_at(fs, index, partial, addr, err)) {
			fs->vol.outdated = !is_newest;
			return true;
		}
		if (addr != 0 && !fsimg_is_loss(err))
			return false;
		is_newest &= addr == 0 && !partial->has_ifile_blocks;
	}
	return ifile_open(fs, fs->sb.idaddr, err);
}

bool
open_newest_checkpoint(struct lfs *fs, struct fsimg_error *err)
{
	struct log_index index;

	fs->vol.outdated = true;
	if (fs->how.layout == LFS_V1)
		return ifile_open(fs, fs->sb.idaddr, err);

	bool ok = log_index_build(&index, fs, false, err) && open_newest(fs, &index, err);

	log_index_free(&index);
	return ok;
}
