/* Where the records that a dump shows are stored, and their check hashes. */
#include "ffs/dump/dump.h"
#include "ffs/inodes.h"
#include "ffs/super.h"
#include "ffs/wapbl/wapbl.h"

static bool
seal_super(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err)
{
	uint8_t raw[FFS_SUPER_ROOM];

	if (!device_read(vol->dev, raw, sizeof(raw), disk_offset, err))
		return false;
	ffs_super_seal(ffs_of(vol), raw);
	return device_write(
	    vol->dev, raw + SUPER_HASH_AT, sizeof(uint32_t), disk_offset + SUPER_HASH_AT, err);
}

static bool
seal_group(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err)
{
	const struct ffs_super *sb = &ffs_of(vol)->sb;
	uint8_t *raw = allocate(sb->cgsize, 1, err), hash[sizeof(uint32_t)];
	bool ok = raw != NULL && device_read(vol->dev, raw, sb->cgsize, disk_offset, err);

	if (ok)
		put32(hash, vol->order, ffs_check_hash(raw, sb->cgsize, GROUP_HASH_AT));
	free(raw);
	return ok && device_write(vol->dev, hash, sizeof(hash), disk_offset + GROUP_HASH_AT, err);
}

static bool
seal_inode(struct volume *vol, uint64_t disk_offset, struct fsimg_error *err)
{
	uint8_t raw[MAX_INODE_BYTES];
	struct inode inode;

	if (!device_read(vol->dev, raw, vol->inode_bytes, disk_offset, err))
		return false;
	inode_decode(vol, raw, &inode);
	ffs_inode_encode(ffs_of(vol), &inode, raw);
	return device_write(vol->dev, raw, vol->inode_bytes, disk_offset, err);
}

/* The primary, however wrecked, unless a copy was asked for. */
static bool
find_super(const struct ffs *fs, stored_list *found, struct fsimg_error *err)
{
	struct stored_record super = {.record = &ffs_super_record,
	    .how = fs->how,
	    .disk_offset = fs->vol.is_chosen ? fs->origin.disk_offset : fs->primary_offset};
	struct stored_record own = super;

	own.record = ffs_dialects[fs->dialect].fields;
	own.seal = seal_super;
	return vector_push(found, super, err) && vector_push(found, own, err);
}

static bool
find_group(const struct ffs *fs, uint64_t index, stored_list *found, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	struct stored_record header = {.record = &group_header_record,
	    .how = fs->group_how,
	    .disk_offset = group_header_offset(sb, index),
	    .seal = ffs_has_hash(sb, CK_CYLGRP) ? seal_group : NULL};
	struct stored_record counts = {.record = &ffs_counts_record,
	    .how = {0, fs->how.order},
	    .disk_offset = sb->csaddr * sb->fsize + index * ffs_counts_record.size_bytes[0],
	    .prefix = "summary."};

	return vector_push(found, header, err) && vector_push(found, counts, err);
}

static bool
find_inode(const struct ffs *fs, uint64_t ino, stored_list *found, struct fsimg_error *err)
{
	struct stored_record inode = {.record = &inode_record,
	    .how = inode_encoding(&fs->vol),
	    .disk_offset = ffs_inode_offset(fs, ino),
	    .seal = seal_inode};

	return vector_push(found, inode, err);
}

/* The header in use, even if its fields make no sense. */
static bool
find_wapbl(struct ffs *fs, stored_list *found, struct fsimg_error *err)
{
	struct wapbl log;

	if (!ffs_has_wapbl(fs))
		return fail(err, FSIMG_NOT_FOUND, "the volume has no WAPBL journal");
	if (!wapbl_open(fs, &log, err) && log.header.type != WAPBL_HEADER)
		return false;

	struct stored_record header = {.record = &wapbl_header_record,
	    .how = {0, log.order},
	    .disk_offset = log.disk_offset + log.newer * log.sector_bytes};

	return vector_push(found, header, err);
}

bool
ffs_find_stored(struct volume *vol, enum fsimg_section section, uint64_t number, stored_list *found,
    struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);

	if (section != FSIMG_DUMP_JOURNAL && wapbl_is_active(fs))
		note(&vol->listener,
		    "warning: the journal awaits replay, which may write over this");
	switch (section) {
	case FSIMG_DUMP_SUPER:
		return find_super(fs, found, err);
	case FSIMG_DUMP_REGION:
		return find_group(fs, number, found, err);
	case FSIMG_DUMP_INODE:
		return find_inode(fs, number, found, err);
	case FSIMG_DUMP_JOURNAL:
		return find_wapbl(fs, found, err);
	default:
		return true;
	}
}
