/* Opening an LFS volume at its checkpoint. */
#include "lfs/ifile.h"
#include "lfs/log/head.h"
#include "lfs/recover/rebuild.h"
#include "lfs/super.h"
#include "lfs/write/update.h"

static void
lfs_describe(struct volume *vol, struct fsimg_info *info)
{
	const struct lfs *fs = lfs_of(vol);
	const struct lfs_super *sb = &fs->sb;

	info->region_count = fs->segment_count;
	info->region_bytes = segment_bytes(fs);
	info->clean_segments = sb->nclean;
	info->data_bytes = addr_offset(vol, sb->dsize);
	info->free_bytes = sb->bfree < 0 ? 0 : addr_offset(vol, (uint64_t)sb->bfree);
	info->inodes_used = add_capped(sb->nfiles, 1); /* the root is not counted */
	info->time = sb->tstamp;
	info->serial = sb->serial;
	info->last_mount = sb->fsmnt;
	info->clean = (sb->pflags & LFS_PF_CLEAN) != 0;
}

static void
lfs_close(struct volume *vol)
{
	lfs_end_changes(lfs_of(vol));
	lfs_rebuild_free(lfs_of(vol));
}

static void
adopt(struct lfs *fs, const struct lfs_super_copy *super)
{
	fs->origin = *super;
	fs->sb = super->sb;
	fs->how = super->how;
	lfs_set_geometry(fs);
}

struct lfs *
lfs_new(struct device *dev, const struct lfs_super_copy *super,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	static const struct volume_ops ops = {
	    lfs_read_inode, lfs_scan_inodes, lfs_describe, lfs_close};
	struct lfs *fs = volume_new(sizeof(*fs), &ops, dev, listener, err);

	if (fs != NULL)
		adopt(fs, super);
	return fs;
}

static bool
is_older(const struct lfs_super_copy *a, const struct lfs_super_copy *b)
{
	return a->how.layout == LFS_V1 ? a->sb.tstamp < b->sb.tstamp : a->sb.serial < b->sb.serial;
}

/* The other superblocks stay as they were made, so only the log can tell what came since. */
static bool
open_from_log(struct lfs *fs, struct fsimg_error *err)
{
	bool ok = open_newest_checkpoint(fs, err);

	note_advising(&fs->vol.listener,
	    ADVICE(fs->vol.outdated ? FSIMG_ADVISE_SALVAGE_NEWER : FSIMG_ADVISE_NOTHING),
	    "both checkpoint superblocks are unusable; the backup at sector %" PRIu64 " %s",
	    fs->origin.disk_offset / SECTOR_BYTES,
	    fs->vol.outdated ? "may lead to an old state of the volume"
			     : "gives the geometry, and the log the newest checkpoint");
	return ok;
}

/* Such a primary would make a whole image pass for one that is cut short. */
static bool
size_is_inflated(const struct volume *vol, const struct lfs_super_copy *slots)
{
	return vol->size_bytes > vol->dev->size_bytes && slots[0].sb.size > slots[1].sb.size &&
	    slots[0].sb.nseg == slots[1].sb.nseg;
}

static void
read_slot(const struct lfs *fs, size_t index, struct lfs_super_copy *slot)
{
	struct device *dev = fs->vol.uncached;
	struct lfs_super_copy winner;

	lfs_super_read_copy(fs, index, slot);
	if (slot->fault == NULL && !lfs_same_geometry(&slot->sb, &fs->sb) &&
	    lfs_super_is_outvoted(dev, slot, &winner))
		slot->fault = "its geometry is not that of the backups";
}

/*
 * A superblock may reach the disk before the log that it describes, so of the two checkpoints the
 * older is the one known to be whole. The newer serves if the older's Ifile is gone.
 */
static bool
open_checkpoint(struct lfs *fs, struct fsimg_error *err)
{
	struct lfs_super_copy slots[LFS_CHECKPOINT_SLOTS];
	struct volume *vol = &fs->vol;

	for (size_t i = 0; i < LFS_CHECKPOINT_SLOTS; i++)
		read_slot(fs, i, &slots[i]);
	if (slots[0].fault == NULL && slots[1].fault == NULL && size_is_inflated(vol, slots))
		slots[0].fault = "its size fits neither the image nor the other checkpoint";
	vol->from_backup = slots[0].fault != NULL;
	if (slots[0].fault != NULL && slots[1].fault != NULL)
		return open_from_log(fs, err);
	if (vol->from_backup)
		note(&vol->listener,
		    "the primary superblock is unusable (%s); using the backup at sector %" PRIu64,
		    slots[0].fault, slots[1].disk_offset / SECTOR_BYTES);

	size_t first =
	    vol->from_backup || (slots[1].fault == NULL && is_older(&slots[1], &slots[0]));

	adopt(fs, &slots[first]);
	if (ifile_open(fs, fs->sb.idaddr, err))
		return true;
	if (slots[!first].fault != NULL || slots[!first].sb.idaddr == fs->sb.idaddr)
		return false;
	note(&vol->listener, "%s; trying the other checkpoint", err->message);
	adopt(fs, &slots[!first]);
	return ifile_open(fs, fs->sb.idaddr, err);
}

static bool
find_superblock(struct device *dev, const struct fsimg_open_options *options,
    struct lfs_super_copy *super, struct fsimg_error *err)
{
	if (options->superblock_sector == 0) {
		/* With no better copy, a wrong checksum need not stop a look at the volume. */
		return lfs_super_find(dev, super, err) ||
		    (options->tolerant && super->has_magic &&
			lfs_geometry_fault(&super->sb, super->how) == NULL);
	}
	lfs_super_read(dev, mul_capped(options->superblock_sector, SECTOR_BYTES), super);
	return super->fault == NULL ||
	    fail(err, super->has_magic ? FSIMG_DAMAGED : FSIMG_NOT_A_VOLUME,
		"the superblock at sector %" PRIu64 " is unusable: %s", options->superblock_sector,
		super->fault);
}

struct volume *
lfs_open(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct lfs_super_copy super;

	if (!find_superblock(dev, options, &super, err))
		return NULL;

	struct lfs *fs = lfs_new(dev, &super, &options->listener, err);

	if (fs == NULL)
		return NULL;
	fs->vol.lost_found_permissions = options->lost_found_permissions;
	fs->has_chosen_ifile = options->ifile_addr != 0;
	if (fs->has_chosen_ifile)
		fs->sb.idaddr = options->ifile_addr;
	if (options->superblock_sector != 0 || fs->has_chosen_ifile
		? ifile_open(fs, fs->sb.idaddr, err)
		: open_checkpoint(fs, err))
		return &fs->vol;
	if (options->tolerant && fsimg_is_loss(err))
		return &fs->vol;
	volume_close(&fs->vol);
	return NULL;
}
