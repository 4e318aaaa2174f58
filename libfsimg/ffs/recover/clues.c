#include "ffs/recover/clues.h"

#include "io/sector_scan.h"
#include "recover/reachable.h"

#define MOST_CLUES 16384 /* of each kind */
#define GROUP_MAGIC_AT 4

static bool
note_group(struct reading *reading, const uint8_t *sector, uint64_t offset, struct fsimg_error *err)
{
	struct group_header head;

	if (get32(sector + GROUP_MAGIC_AT, reading->vol.order) != GROUP_MAGIC ||
	    reading->groups.count == MOST_CLUES)
		return true;
	record_decode(&group_header_record, (struct encoding){GROUP_DYNAMIC, reading->vol.order},
	    sector, &head);

	struct found_group group = {
	    offset, head.cgx, 8 * sub_capped(head.freeoff, head.iusedoff), head.ndblk};

	return vector_push(&reading->groups, group, err);
}

static bool
note_chunk(struct reading *reading, const uint8_t *sector, uint64_t offset, struct fsimg_error *err)
{
	struct volume *vol = &reading->vol;
	uint64_t parent;

	vol->dir_layout = DIR_43BSD;

	uint64_t ino = chunk_starts_directory(vol, sector, &parent);

	reading->old_chunks += ino != 0 && reading->first_chunks.count < MOST_CLUES;
	vol->dir_layout = DIR_32;
	if (ino == 0)
		ino = chunk_starts_directory(vol, sector, &parent);
	if (ino == 0 || reading->first_chunks.count == MOST_CLUES)
		return true;

	struct map_entry *entry = map_add(&reading->first_chunks, offset, err);

	if (entry != NULL)
		entry->number = ino;
	return entry != NULL;
}

/* A file without holes has as many pointers as its size needs blocks. */
static void
vote_on_block_size(struct reading *reading, const struct inode *inode)
{
	uint64_t pointers = 0;

	while (pointers < DIRECT_BLOCKS && inode->db[pointers] != 0)
		pointers++;
	pointers += inode->ib[0] != 0;
	for (unsigned i = 0; pointers > 0 && i < BLOCK_SIZES; i++)
		reading->block_votes[i] += min_u64(div_up(inode->size, LEAST_BLOCK_BYTES << i),
					       DIRECT_BLOCKS + 1) == pointers;
}

static bool
note_inode(struct reading *reading, const uint8_t *raw, uint64_t offset, struct fsimg_error *err)
{
	struct inode inode = {.mode = get16(raw, reading->vol.order)};

	if (inode_type(&inode) != FSIMG_REGULAR && !inode_is_directory(&inode))
		return true;
	inode_decode(&reading->vol, raw, &inode);
	if (inode.nlink == 0 || inode.db[0] == 0 ||
	    inode.blocks > reading->vol.size_bytes / SECTOR_BYTES || inode.size == 0 ||
	    inode.size > inode.blocks * SECTOR_BYTES)
		return true;
	vote_on_block_size(reading, &inode);
	if (!inode_is_directory(&inode) || reading->directories.count == MOST_CLUES)
		return true;
	return vector_push(
	    &reading->directories, ((struct found_directory){offset, inode.db[0]}), err);
}

static bool
note_sector(
    struct reading *reading, const uint8_t *sector, uint64_t offset, struct fsimg_error *err)
{
	for (uint64_t at = 0; at < SECTOR_BYTES; at += reading->vol.inode_bytes) {
		if (!note_inode(reading, sector + at, offset + at, err))
			return false;
	}
	return note_group(reading, sector, offset, err) && note_chunk(reading, sector, offset, err);
}

bool
clues_gather(struct reading readings[READINGS], struct device *dev,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct sector_scan scan;
	const uint8_t *sector;

	for (unsigned i = 0; i < READINGS; i++) {
		readings[i] = (struct reading){.vol.size_bytes = dev->size_bytes};
		volume_set_format(&readings[i].vol, &ffs_format, i < 2 ? FSIMG_UFS1 : FSIMG_UFS2,
		    i % 2 == 0 ? LITTLE : BIG, MAX_BLOCK_BYTES, SECTOR_BYTES);
	}
	sector_scan_open(&scan, dev, 0, UINT64_MAX);
	while ((sector = sector_scan_next(&scan)) != NULL) {
		if (!sector_scan_progress(&scan, listener, "looking for FFS inodes", err))
			return false;
		for (unsigned i = 0; i < READINGS; i++) {
			if (!note_sector(&readings[i], sector, scan.offset, err))
				return false;
		}
	}
	return true;
}

void
clues_free(struct reading readings[READINGS])
{
	for (unsigned i = 0; i < READINGS; i++) {
		free(readings[i].directories.items);
		free(readings[i].groups.items);
		map_free(&readings[i].first_chunks);
	}
}
