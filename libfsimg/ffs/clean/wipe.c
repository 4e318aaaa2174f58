#include "ffs/clean/wipe.h"

#include "ffs/group.h"
#include "ffs/inodes.h"
#include "ffs/super.h"
#include "ffs/wapbl/wapbl.h"
#include "ufs/blockmap.h"
#include "ufs/directory.h"
#include "ufs/slack.h"

struct trim {
	struct ffs *fs;
	const struct mover *mover;
	uint64_t softdep_journal_ino;
};

static bool
wipe_between(const struct mover *mover, uint64_t start, uint64_t end, struct fsimg_error *err)
{
	start = round_up(start, SECTOR_BYTES);
	return start >= end || mover->wipe(mover->context, end - start, start, err);
}

/* What the disk held before the volume was made is still there. */
static bool
wipe_unwritten(struct ffs *fs, uint64_t index, const struct mover *mover, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t backup = group_super_offset(sb, index), header = group_header_offset(sb, index);
	uint64_t table = ffs_inode_offset(fs, index * sb->ipg), size = fs->vol.inode_bytes, ready;

	return group_inodes_ready(fs, index, &ready, err) &&
	    wipe_between(
		mover, max_u64(backup, fs->primary_offset) + FFS_SUPER_ROOM, header, err) &&
	    wipe_between(mover, header + sb->cgsize, table, err) &&
	    wipe_between(mover, table + ready * size, table + sb->ipg * size, err);
}

static bool
wipe_free(const struct ffs *fs, const struct group *group, const struct mover *mover,
    struct fsimg_error *err)
{
	uint64_t base = group_base(&fs->sb, group->index), limit = group->head.ndblk;

	for (uint64_t start, end = 0;
	     (start = bitmap_find(&group->free_frags, end, limit, true)) < limit;) {
		end = bitmap_find(&group->free_frags, start, limit, false);
		if (!wipe_between(mover, addr_offset(&fs->vol, base + start),
			addr_offset(&fs->vol, base + end), err))
			return false;
	}
	return true;
}

bool
ffs_wipe(struct ffs *fs, struct mover *mover, struct fsimg_error *err)
{
	struct group group;
	bool ok = true;

	if (!group_init(fs, &group, err))
		return false;
	for (uint64_t index = 0; ok && index < fs->sb.ncg; index++)
		ok = progress_count(&fs->vol.listener, "wiping", index, fs->sb.ncg, err) &&
		    group_read_sound(fs, &group, index, err) &&
		    wipe_unwritten(fs, index, mover, err) && wipe_free(fs, &group, mover, err);
	group_free(&group);
	return ok;
}

static bool
clear_slack(const struct trim *trim, const struct inode *inode, const struct block *block,
    struct fsimg_error *err)
{
	const struct volume *vol = &trim->fs->vol;
	uint64_t offset = addr_offset(vol, block->addr);
	uint8_t data[MAX_BLOCK_BYTES];

	return device_read(vol->uncached, data, block->size_bytes, offset, err) &&
	    (!slack_clear(vol, inode, block, data) ||
		trim->mover->patch(trim->mover->context, data, block->size_bytes, offset, err));
}

/* Anything else under that name is somebody's file. */
static bool
is_softdep_journal(const struct trim *trim, const struct inode *inode)
{
	return inode->inumber == trim->softdep_journal_ino && inode_type(inode) == FSIMG_REGULAR &&
	    inode->nlink == 1 && (inode->flags & FSIMG_SF_NOUNLINK) != 0;
}

/* The journal of soft updates counts only after a crash, and starts as zeros. */
static bool
trim_file(const struct trim *trim, const struct inode *inode, struct fsimg_error *err)
{
	struct volume *vol = &trim->fs->vol;
	bool is_journal = is_softdep_journal(trim, inode);
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	block_cursor_all(&cursor, vol, inode);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		uint64_t offset = addr_offset(vol, block.addr);

		if (addr_is_placeholder(vol, inode, block.addr))
			continue;
		if (is_journal && block.lbn >= 0
			? !wipe_between(trim->mover, offset, offset + block.size_bytes, err)
			: block_has_slack(vol, inode, &block) &&
			    !clear_slack(trim, inode, &block, err))
			return false;
	}
	if (event == BLOCK_LOST)
		*err = cursor.why;
	return event == BLOCK_END;
}

/* The generation stays, so that no NFS handle of the old file fits the next one. */
static bool
trim_free_inode(
    const struct trim *trim, const struct inode *inode, const uint8_t *raw, struct fsimg_error *err)
{
	const struct volume *vol = &trim->fs->vol;
	uint64_t within = inode->disk_offset % SECTOR_BYTES, offset = inode->disk_offset - within;
	uint8_t blank[MAX_INODE_BYTES] = {0}, sector[SECTOR_BYTES];

	inode_encode(vol, &(struct inode){.gen = inode->gen}, blank);
	if (memcmp(raw, blank, vol->inode_bytes) == 0)
		return true;
	if (!device_read(vol->uncached, sector, sizeof(sector), offset, err))
		return false;
	memcpy(sector + within, blank, vol->inode_bytes);
	return trim->mover->patch(trim->mover->context, sector, sizeof(sector), offset, err);
}

static bool
trim_slot(void *context, uint64_t ino, const uint8_t *raw, struct fsimg_error *err)
{
	const struct trim *trim = context;
	const struct volume *vol = &trim->fs->vol;
	struct inode inode;

	if (raw == NULL)
		return false;
	ffs_inode_decode(trim->fs, ino, raw, &inode);
	if (ffs_slot_is_free(raw))
		return trim_free_inode(trim, &inode, raw, err);
	return progress_count(&vol->listener, "clearing slack", ino, vol->inode_limit, err) &&
	    trim_file(trim, &inode, err);
}

static bool
find_softdep_journal(struct trim *trim, struct fsimg_error *err)
{
	static const char name[] = ".sujournal";
	struct volume *vol = &trim->fs->vol;
	struct inode root;

	return !ffs_has_softdep_journal(trim->fs) ||
	    (inode_read(vol, FSIMG_ROOT_INO, &root, err) &&
		(dir_lookup(vol, &root, name, strlen(name), &trim->softdep_journal_ino, err) ||
		    err->code == FSIMG_NOT_FOUND));
}

/*
 * The check has shown that a log inside the volume is its file's. One after it is known only by its
 * header. The headers stay, and say that the log is empty.
 */
static bool
trim_wapbl(const struct trim *trim, struct fsimg_error *err)
{
	const struct mover *mover = trim->mover;
	struct ffs *fs = trim->fs;
	uint8_t raw[SECTOR_BYTES];
	struct wapbl log;

	if (!ffs_has_wapbl(fs))
		return true;

	bool is_open = wapbl_open(fs, &log, err);
	bool is_inside =
	    fs->sb.journal_location == JOURNAL_INSIDE && wapbl_locator(fs, JOURNAL_INO) != 0;

	if (!is_open && !fsimg_is_loss(err))
		return false;
	if (is_inside ? log.disk_offset % SECTOR_BYTES != 0 || log.size_bytes % SECTOR_BYTES != 0
		      : !is_open || log.disk_offset < fs->vol.size_bytes)
		return true;
	if (is_open && log.header.head != log.header.tail &&
	    !mover->patch(mover->context, raw, sizeof(raw), wapbl_empty_header(&log, raw), err))
		return false;
	return wipe_between(mover, log.disk_offset + (is_open ? log.header.circ_off : 0),
	    log.disk_offset +
		(is_inside ? log.size_bytes : log.header.circ_off + log.header.circ_size),
	    err);
}

/* A backup superblock lists none, so a repair from one leaves such files. */
static bool
refuse_unlisted_snapshot(void *context, uint64_t ino, const uint8_t *raw, struct fsimg_error *err)
{
	struct inode inode;

	if (raw == NULL)
		return false;
	if (ffs_slot_is_free(raw))
		return true;
	ffs_inode_decode(context, ino, raw, &inode);
	return inode_type(&inode) != FSIMG_REGULAR || (inode.flags & FSIMG_SF_SNAPSHOT) == 0 ||
	    fail(err, FSIMG_UNSUPPORTED,
		"inode %" PRIu64 " is a snapshot that the superblock does not list, and keeps the "
		"volume's past; remove that file first",
		ino);
}

bool
ffs_trim(struct clean_job *job, struct fsimg_error *err)
{
	struct trim trim = {.fs = ffs_of(job->vol), .mover = &job->mover};

	if (trim.fs->sb.snapinum[0] != 0)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_DROP_SNAPSHOTS,
		    "the volume has snapshots (the first is inode %" PRIu64
		    "), which keep its past",
		    trim.fs->sb.snapinum[0]);
	return ffs_scan_slots(trim.fs, refuse_unlisted_snapshot, trim.fs, err) &&
	    find_softdep_journal(&trim, err) && ffs_scan_slots(trim.fs, trim_slot, &trim, err) &&
	    trim_wapbl(&trim, err) && ffs_wipe(trim.fs, &job->mover, err);
}

/* The time and the check hash share a sector. */
bool
ffs_stamp(struct volume *vol, const struct mover *mover, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(vol);
	const struct field *time = record_field(&ffs_super_record, "time");
	uint64_t sector = time->at[fs->how.layout].offset / SECTOR_BYTES * SECTOR_BYTES;
	struct ffs_super sb = {.time = later_time(vol, fs->sb.time)};
	uint8_t raw[FFS_SUPER_ROOM];

	if (!device_read(vol->uncached, raw, sizeof(raw), fs->primary_offset, err))
		return false;
	field_encode(time, fs->how.layout, fs->how.order, &sb, raw);
	ffs_super_seal(fs, raw);
	return mover->patch(
	    mover->context, raw + sector, SECTOR_BYTES, fs->primary_offset + sector, err);
}
