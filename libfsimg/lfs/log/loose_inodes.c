#include "lfs/log/loose_inodes.h"

#include "io/sector_scan.h"
#include "lfs/ifile.h"
#include "ufs/blockmap.h"

#define SECOND_NANOSECONDS 1000000000

/* For files whose inodes lie in the missing part of an image that is cut short. */
#define NUMBER_LEEWAY (UINT64_C(1) << 20)

/* Numbers are given out from the bottom, and the map grows by a block only when it is full. */
bool
number_is_possible(const struct lfs *fs, uint64_t ino)
{
	const struct volume *vol = &fs->vol;
	uint64_t most = min_u64(vol->size_bytes / vol->inode_bytes + fs->entries_per_block,
	    volume_real_bytes(vol) / vol->inode_bytes + NUMBER_LEEWAY);

	return ino < min_u64(max_u64(most, vol->inode_limit), UINT32_MAX / 2);
}

bool
inode_is_possible(const struct lfs *fs, const struct inode *inode)
{
	return number_is_possible(fs, inode->inumber) && inode->size <= max_file_bytes(&fs->vol) &&
	    (inode->mode == 0 ? inode->nlink == 0 : is_inode_type(inode_type(inode)));
}

static void
decode_slot(const struct lfs *fs, const uint8_t *raw, uint64_t disk_offset, struct inode *inode)
{
	inode_decode(&fs->vol, raw, inode);
	inode->disk_offset = disk_offset;
}

bool
inode_block_visit(struct lfs *fs, uint64_t addr, logged_inode_visitor *visit, void *context,
    struct fsimg_error *err)
{
	uint64_t offset = addr_offset(&fs->vol, addr);
	uint8_t block[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;
	struct inode inode;

	if (!device_read(fs->vol.dev, block, fs->inode_block_bytes, offset, &ignored))
		return true;
	for (uint64_t slot = 0; slot < fs->inodes_per_block; slot++) {
		uint64_t at = slot * fs->vol.inode_bytes;

		if (inode_slot_number(fs, block, slot) == 0)
			continue;
		decode_slot(fs, block + at, offset + at, &inode);
		if (!visit(context, &inode, addr, err))
			return false;
	}
	return true;
}

static bool
is_convincing(const struct lfs *fs, const struct inode *inode)
{
	const struct volume *vol = &fs->vol;

	if (!inode_is_possible(fs, inode) || inode->gen == 0 || inode->ctime <= 0 ||
	    (inode->nlink == 0 && inode->size != 0) ||
	    inode->blocks > vol->size_bytes / vol->count_bytes ||
	    (uint64_t)inode->mtimensec >= SECOND_NANOSECONDS ||
	    (uint64_t)inode->ctimensec >= SECOND_NANOSECONDS)
		return false;
	for (uint64_t lbn = 0; inode_has_blocks(vol, inode) && lbn < DIRECT_BLOCKS; lbn++) {
		uint64_t addr = inode->db[lbn];

		if (addr != 0 && addr != ADDR_UNWRITTEN &&
		    (lbn * vol->block_bytes >= inode->size ||
			!addr_in_range(vol, addr, vol->frag_bytes)))
			return false;
	}
	return true;
}

bool
hole_inodes(struct lfs *fs, const struct log_hole *hole, logged_inode_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct sector_scan scan;
	const uint8_t *sector;
	struct inode inode;

	sector_scan_open(
	    &scan, vol->uncached, addr_offset(vol, hole->addr), addr_offset(vol, hole->end));
	while ((sector = sector_scan_next(&scan)) != NULL) {
		for (uint64_t at = 0; at < SECTOR_BYTES; at += vol->inode_bytes) {
			if (inode_slot_number(fs, sector + at, 0) < FSIMG_ROOT_INO)
				continue;
			decode_slot(fs, sector + at, scan.offset + at, &inode);
			if (is_convincing(fs, &inode) &&
			    !visit(context, &inode, lfs_addrs(fs, scan.offset), err))
				return false;
		}
	}
	return true;
}

bool
mark_inode(struct bitmap *set, uint64_t ino, struct fsimg_error *err)
{
	if (ino >= set->size && !bitmap_resize(set, 2 * ino + 1, err))
		return false;
	bitmap_set(set, ino);
	return true;
}
