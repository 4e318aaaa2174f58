/* Opening an FFS volume as it stands on the disk. */
#include "ffs/features.h"
#include "ffs/inodes.h"
#include "ffs/old/solaris.h"
#include "ffs/super.h"
#include "ffs/write/update.h"

static void
ffs_describe(struct volume *vol, struct fsimg_info *info)
{
	const struct ffs_super *sb = &ffs_of(vol)->sb;

	info->region_count = sb->ncg;
	info->region_bytes = addr_offset(vol, sb->fpg);
	info->data_bytes = addr_offset(vol, min_u64(sb->dsize, sb->size));
	info->free_bytes =
	    min_u64(addr_offset(vol, ffs_free_frags(sb, &sb->cstotal)), info->data_bytes);
	info->inodes_used = sub_capped(vol->inode_limit - FSIMG_ROOT_INO, sb->cstotal.nifree);
	info->time = sb->time;
	info->name = sb->volname;
	info->last_mount = sb->fsmnt;
	/* A snapshot is taken while the volume is mounted, but at rest. */
	info->clean = vol->snapshot != 0 ||
	    ((sb->clean & FS_ISCLEAN) != 0 && (sb->flags & (FS_UNCLEAN | FS_NEEDSFSCK)) == 0);
}

static void
ffs_close(struct volume *vol)
{
	ffs_update_free(ffs_of(vol)->update);
	free(ffs_of(vol)->ready_inodes);
}

struct ffs *
ffs_new(struct device *dev, const struct ffs_super_copy *super,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	static const struct volume_ops ops = {.read_inode = ffs_read_inode,
	    .scan_inodes = ffs_scan_inodes,
	    .describe = ffs_describe,
	    .close = ffs_close};
	struct ffs *fs = volume_new(sizeof(*fs), &ops, dev, listener, err);

	if (fs == NULL)
		return NULL;
	fs->origin = *super;
	fs->sb = super->sb;
	fs->how = super->how;
	fs->dialect = super->dialect;
	fs->primary_offset = ffs_primary_offset(super);
	ffs_set_geometry(fs);
	fs->groups_present = div_up(volume_real_bytes(&fs->vol), addr_offset(&fs->vol, fs->sb.fpg));
	fs->ready_inodes = allocate(fs->groups_present + 1, sizeof(*fs->ready_inodes), err);
	if (fs->ready_inodes != NULL)
		return fs;
	volume_close(&fs->vol);
	return NULL;
}

static bool
find_superblock(struct device *dev, const struct fsimg_open_options *options,
    struct ffs_super_copy *super, const char **primary_fault, struct fsimg_error *err)
{
	if (options->superblock_sector == 0) {
		if (!ffs_super_find(dev, super, primary_fault, err))
			return false;
		if (*primary_fault != NULL)
			note(&options->listener,
			    "the primary superblock is unusable (%s); using the backup at sector "
			    "%" PRIu64,
			    *primary_fault, super->disk_offset / SECTOR_BYTES);
		return true;
	}
	ffs_super_read(dev, mul_capped(options->superblock_sector, SECTOR_BYTES), super);
	*primary_fault = super->disk_offset == ffs_primary_offset(super) ? NULL : OUTVOTED;
	return super->fault == NULL ||
	    fail(err, super->has_magic ? FSIMG_DAMAGED : FSIMG_NOT_A_VOLUME,
		"the superblock at sector %" PRIu64 " is unusable: %s", options->superblock_sector,
		super->fault);
}

/* A backup with a check hash proves its dialect, and those of its fields that never change. */
static void
inherit_dialect(struct ffs *fs, const struct ffs_super_copy *primary)
{
	const struct ffs_super *backup = &fs->origin.sb;
	bool is_proven = ffs_has_hash(backup, CK_SUPERBLOCK) && ffs_super_hash_holds(&fs->origin);
	struct ffs_super *sb = &fs->sb;

	if (!is_proven && !ffs_dialects[fs->dialect].is_read_only)
		fs->dialect = primary->dialect;
	record_decode(ffs_dialects[fs->dialect].fields, fs->how, primary->raw, sb);
	if (!is_proven)
		return;
	sb->providersize = backup->providersize;
	sb->metaspace = backup->metaspace;
	sb->sblockactualloc = backup->sblockactualloc;
	sb->metackhash = backup->metackhash;
}

/*
 * A backup knows nothing of what has happened since the volume was made, such as a journal that
 * awaits replay. A primary that has lost no more than its geometry still does.
 */
static void
inherit_state(struct ffs *fs)
{
	struct ffs_super_copy primary;
	struct ffs_super *sb = &fs->sb;

	ffs_super_read(fs->vol.uncached, fs->primary_offset, &primary);
	if (primary.fault == NULL && primary.how.layout == fs->how.layout &&
	    ffs_super_disagreement(&primary, &fs->origin) == NULL &&
	    ffs_super_hash_holds(&primary)) {
		/* The backup was asked for, and there is nothing wrong with the primary. */
		fs->primary_fault = NULL;
		fs->dialect = primary.dialect;
		*sb = primary.sb;
		ffs_set_geometry(fs);
		return;
	}
	if (primary.fault != NULL)
		fs->primary_fault = primary.fault;
	else if (ffs_super_disagreement(&primary, &fs->origin) == NULL &&
	    !ffs_super_hash_holds(&primary))
		fs->primary_fault = WRONG_HASH;
	if (!primary.has_magic || primary.how.layout != fs->how.layout ||
	    primary.how.order != fs->how.order || primary.sb.sblockloc != sb->sblockloc ||
	    memcmp(primary.sb.id, sb->id, sizeof(sb->id)) != 0)
		return;
	inherit_dialect(fs, &primary);
	sb->time = primary.sb.time;
	sb->clean = primary.sb.clean;
	sb->cstotal = primary.sb.cstotal;
	memcpy(sb->snapinum, primary.sb.snapinum, sizeof(sb->snapinum));
	memcpy(sb->volname, primary.sb.volname, sizeof(sb->volname));
	memcpy(sb->fsmnt, primary.sb.fsmnt, sizeof(sb->fsmnt));
	ffs_set_geometry(fs);
}

/* Nothing can be named without the root, so this is the moment to say what became of it. */
static bool
reaches_root(struct volume *vol, struct fsimg_error *err)
{
	struct inode root;

	if (vol->dev->size_bytes >= vol->size_bytes)
		return true;
	if (inode_read(vol, FSIMG_ROOT_INO, &root, err)
		? addr_offset(vol, root.db[0]) < vol->dev->size_bytes
		: err->code != FSIMG_UNREADABLE)
		return true;
	return fail(err, FSIMG_UNREADABLE,
	    "the image is cut short: it has %" PRIu64 " of the volume's %" PRIu64
	    " bytes, and ends before the root directory",
	    vol->dev->size_bytes, vol->size_bytes);
}

struct volume *
ffs_open(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct ffs_super_copy super;
	const char *primary_fault;

	if (!find_superblock(dev, options, &super, &primary_fault, err))
		return NULL;

	struct ffs *fs = ffs_new(dev, &super, &options->listener, err);

	if (fs == NULL)
		return NULL;
	fs->vol.lost_found_permissions = options->lost_found_permissions;
	fs->primary_fault = primary_fault;
	if (primary_fault != NULL)
		inherit_state(fs);
	fs->vol.from_backup = fs->primary_fault != NULL;
	ffs_warn_of_gjournal(&fs->vol);
	solaris_notice_log(fs);
	if (options->tolerant || reaches_root(&fs->vol, err))
		return &fs->vol;
	volume_close(&fs->vol);
	return NULL;
}
