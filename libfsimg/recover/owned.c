#include "recover/owned.h"

#include "dump/dump.h"
#include "ufs/blockmap.h"
#include "ufs/format.h"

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

/* A scan of the disk would miss what a roll-forward has left in the stage. */
static bool
add_each_file(struct census *census, struct fsimg_error *err)
{
	struct volume *vol = census->vol;

	for (uint64_t ino = 1; ino < vol->inode_limit; ino++) {
		struct inode inode;
		bool found = inode_read(vol, ino, &inode, err);

		if ((found || err->code != FSIMG_NOT_FOUND) &&
		    !add_file(census, ino, found ? &inode : NULL, err))
			return false;
	}
	return true;
}

bool
owned_find(struct volume *vol, struct bitmap *owned, uint64_t *unread, struct fsimg_error *err)
{
	struct census census = {.vol = vol, .owned = owned};
	bool ok = bitmap_resize(owned, volume_real_bytes(vol) / vol->addr_bytes, err) &&
	    (vol->stage.files.count > 0 ? add_each_file(&census, err)
					: vol->ops->scan_inodes(vol, add_file, &census, err));

	if (ok)
		vol->kind->dump->mark_metadata(vol, owned);
	*unread = census.unread;
	return ok;
}
