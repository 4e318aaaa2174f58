#include "recover/owned.h"

#include "ufs/blockmap.h"

struct census {
	struct volume *vol;
	struct bitmap *owned;
	uint64_t unread, seen, spent;
};

void
owned_add(const struct volume *vol, struct bitmap *owned, uint64_t disk_offset, uint64_t size_bytes)
{
	uint64_t first = disk_offset / vol->addr_bytes;
	uint64_t end =
	    min_u64(div_up(add_capped(disk_offset, size_bytes), vol->addr_bytes), owned->size);

	if (first < end)
		bitmap_fill(owned, first, end - first, true);
}

static bool
add_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct census *census = context;
	struct volume *vol = census->vol;
	struct block_cursor cursor;
	struct block block;

	(void)ino;
	if (inode == NULL) {
		census->unread++;
		return fsimg_is_loss(err);
	}
	owned_add(vol, census->owned, inode->disk_offset, vol->inode_bytes);
	block_cursor_among(&cursor, vol, inode, &census->spent);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST)
			census->unread++;
		else if (addr_in_range(vol, block.addr, block.size_bytes))
			owned_add(
			    vol, census->owned, addr_offset(vol, block.addr), block.size_bytes);
	}
	return progress_count(&vol->listener, "finding the space in use", ++census->seen, 0, err);
}

bool
owned_find(struct volume *vol, struct bitmap *owned, uint64_t *unread, struct fsimg_error *err)
{
	struct census census = {.vol = vol, .owned = owned};
	bool ok = bitmap_resize(owned, volume_real_bytes(vol) / vol->addr_bytes, err) &&
	    vol->ops->scan_inodes(vol, add_file, &census, err);

	*unread = census.unread;
	return ok;
}
