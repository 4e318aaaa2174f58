/* Directories whose inode and summary are both lost. A first block gives its own number, in ".". */
#include "io/sector_scan.h"
#include "lfs/check/check.h"
#include "recover/reachable.h"

static bool
search_hole(struct check *check, const struct log_hole *hole, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);
	struct volume *vol = check->vol;
	struct sector_scan scan;
	const uint8_t *sector;

	sector_scan_open(
	    &scan, vol->uncached, addr_offset(vol, hole->addr), addr_offset(vol, hole->end));
	while ((sector = sector_scan_next(&scan)) != NULL) {
		uint64_t addr = scan.offset / vol->addr_bytes, parent;
		uint64_t ino = scan.offset % vol->addr_bytes == 0
		    ? chunk_starts_directory(vol, sector, &parent)
		    : 0;

		if (ino == 0 || ino >= vol->inode_limit)
			continue;

		struct map_entry *newest = map_add(&state->loose_directories, ino, err);

		if (newest == NULL)
			return false;
		if (!logged_after(&state->index, newest->number, addr))
			newest->number = addr;
	}
	return true;
}

bool
lfs_find_loose_directories(struct check *check, struct fsimg_error *err)
{
	const struct log_index *index = &lfs_check_of(check)->index;

	for (size_t i = 0; i < index->holes.count; i++) {
		if (index->holes.items[i].after_serial < lfs_of(check->vol)->sb.serial &&
		    !search_hole(check, &index->holes.items[i], err))
			return false;
	}
	return true;
}

static bool
continues_directory(struct volume *vol, uint64_t offset)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	struct dir_entry entry;
	uint64_t parent;

	if (!device_read(vol->dev, chunk, vol->dir_chunk_bytes, offset, &ignored))
		return false;
	for (uint64_t at = 0; at < vol->dir_chunk_bytes; at += entry.reclen) {
		if (dir_entry_decode(vol, chunk, at, &entry) != NULL)
			return false;
	}
	return chunk_starts_directory(vol, chunk, &parent) == 0;
}

bool
lfs_take_loose_directory(struct check *check, struct inode *inode)
{
	const struct lfs_check *state = lfs_check_of(check);
	const struct map_entry *first = map_find(&state->loose_directories, inode->inumber);
	struct volume *vol = check->vol;

	if (first == NULL)
		return false;

	uint64_t addr = first->number;
	uint64_t most = min_u64(addr_offset(vol, hole_at(&state->index, addr)->end - addr),
	    DIRECT_BLOCKS * vol->block_bytes);

	inode->size = vol->dir_chunk_bytes;
	while (inode->size < most && continues_directory(vol, addr_offset(vol, addr) + inode->size))
		inode->size += vol->dir_chunk_bytes;
	for (uint64_t at = 0; at < inode->size; at += vol->block_bytes)
		inode->db[at / vol->block_bytes] = addr + at / vol->addr_bytes;
	inode->blocks = round_up(inode->size, vol->frag_bytes) / vol->count_bytes;
	return true;
}
