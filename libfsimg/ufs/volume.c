#include "ufs/volume.h"

#include "ufs/blockmap.h"
#include "ufs/stage.h"

#include <time.h>

void *
volume_new(size_t bytes, const struct volume_ops *ops, struct device *dev,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct volume *vol = allocate(1, bytes, err);

	if (vol == NULL)
		return NULL;
	*vol =
	    (struct volume){.ops = ops, .uncached = dev, .listener = *listener, .now = time(NULL)};
	vol->dev = cache_open(dev, err);
	if (vol->dev == NULL) {
		free(vol);
		return NULL;
	}
	read_limit_init(&vol->read_limit);
	verdicts_init(&vol->verdicts);
	return vol;
}

void
volume_close(struct volume *vol)
{
	if (vol == NULL)
		return;
	vol->ops->close(vol);
	stage_discard(vol);
	read_limit_free(&vol->read_limit);
	verdicts_free(&vol->verdicts);
	device_close(vol->dev);
	free(vol);
}

const char *
fsimg_format_name(enum fsimg_format format)
{
	static const char *const names[] = {
	    [FSIMG_LFS32] = "lfs",
	    [FSIMG_LFS64] = "lfs64",
	    [FSIMG_LFS_V1] = "lfs-v1",
	    [FSIMG_UFS1] = "ufs1",
	    [FSIMG_UFS2] = "ufs2",
	    [FSIMG_UFS2EA] = "ufs2ea",
	};

	return (size_t)format < COUNT_OF(names) ? names[format] : "unknown";
}

bool
fsimg_is_lfs(enum fsimg_format format)
{
	return format == FSIMG_LFS32 || format == FSIMG_LFS64 || format == FSIMG_LFS_V1;
}

void
volume_set_format(struct volume *vol, const struct format *kind, enum fsimg_format format,
    enum byte_order order, uint64_t block_bytes, uint64_t frag_bytes)
{
	bool lfs = fsimg_is_lfs(format), ufs2 = format == FSIMG_UFS2 || format == FSIMG_UFS2EA;
	bool wide = ufs2 || format == FSIMG_LFS64;

	vol->kind = kind;
	vol->format = format;
	vol->dialect = "netbsd";
	vol->os = FSIMG_OS_NETBSD;
	vol->order = order;
	if (lfs)
		vol->inode_layout = wide ? INODE_LFS64 : INODE_LFS32;
	else
		vol->inode_layout = wide ? INODE_UFS2 : INODE_UFS1;
	vol->dir_layout = format == FSIMG_LFS64 ? DIR_64 : DIR_32;
	vol->block_bytes = block_bytes;
	vol->frag_bytes = frag_bytes;
	vol->addr_bytes = format == FSIMG_LFS_V1 ? SECTOR_BYTES : frag_bytes;
	vol->count_bytes = lfs ? vol->addr_bytes : SECTOR_BYTES;
	vol->pointer_bytes = wide ? 8 : 4;
	vol->pointers_per_block = block_bytes / vol->pointer_bytes;
	vol->inode_bytes = inode_record.size_bytes[vol->inode_layout];
	vol->dir_chunk_bytes = SECTOR_BYTES;
	vol->inline_link_limit = pointer_area_bytes(vol);
	vol->has_attributes = ufs2;
	vol->has_snapshots = !lfs;
}

void
volume_describe(struct volume *vol, struct fsimg_info *info)
{
	*info = (struct fsimg_info){
	    .format = vol->format,
	    .big_endian = vol->order == BIG,
	    .size_bytes = vol->size_bytes,
	    .block_bytes = vol->block_bytes,
	    .fragment_bytes = vol->frag_bytes,
	    .address_bytes = vol->addr_bytes,
	    .inode_limit = vol->inode_limit,
	    .name = "",
	    .last_mount = "",
	    .dialect = vol->dialect,
	    .os = vol->os,
	    .replayed = vol->replayed,
	    .truncated = vol->dev->size_bytes < vol->size_bytes,
	    .present_bytes = volume_real_bytes(vol),
	    .room_bytes = vol->dev->size_bytes,
	    .from_backup = vol->from_backup,
	    .outdated = vol->outdated,
	    .half_written = vol->half_written,
	    .snapshot = vol->snapshot,
	};
	vol->ops->describe(vol, info);
}

bool
inode_read(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err)
{
	const struct inode *staged = staged_inode(vol, ino);

	if (staged == NULL)
		return vol->ops->read_inode(vol, ino, inode, err);
	*inode = *staged;
	return true;
}

bool
inode_read_linked(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err)
{
	if (ino < FSIMG_ROOT_INO)
		return fail(err, FSIMG_DAMAGED, "inode %" PRIu64 " is reserved", ino);
	if (!inode_read(vol, ino, inode, err)) {
		if (err->code == FSIMG_NOT_FOUND)
			err->code = FSIMG_DAMAGED;
		return false;
	}
	if (!is_inode_type(inode_type(inode)))
		return fail(err, FSIMG_DAMAGED,
		    "inode %" PRIu64 " has no valid type (mode %#" PRIo64 ")", ino, inode->mode);
	if (inode_has_blocks(vol, inode) && inode->size > max_file_bytes(vol))
		return fail(err, FSIMG_DAMAGED,
		    "inode %" PRIu64 " has the impossible size %" PRIu64, ino, inode->size);
	return true;
}
