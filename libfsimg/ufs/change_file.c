#include "ufs/blockmap.h"
#include "ufs/change.h"

#define FLUSH_BYTES (4 * MIB) /* of one file's staged blocks */

void
file_touch(const struct volume *vol, struct inode *inode, bool content)
{
	inode->ctime = vol->now;
	inode->ctimensec = 0;
	if (content) {
		inode->mtime = vol->now;
		inode->mtimensec = 0;
	}
}

struct inode *
file_create(struct volume *vol, uint64_t parent_ino, uint64_t mode, struct fsimg_error *err)
{
	struct inode inode = {.mode = mode, .atime = vol->now, .birthtime = vol->now};

	file_touch(vol, &inode, true);
	return vol->write->new_inode(vol, parent_ino, &inode, err)
	    ? stage_inode_as(vol, &inode, err)
	    : NULL;
}

/* Frees the blocks that the cursor finds from `first_lbn` on, each before the one above it. */
static bool
free_blocks(
    struct block_cursor *cursor, struct inode *inode, uint64_t first_lbn, struct fsimg_error *err)
{
	lbn_list doomed = {0};
	enum block_event event;
	struct block block;
	bool ok = true;

	while (ok && (event = block_next(cursor, &block)) != BLOCK_END) {
		if (event == BLOCK_FOUND && lbn_first(cursor->vol, block.lbn) >= first_lbn)
			ok = vector_push(&doomed, block.lbn, err);
	}
	while (ok && doomed.count > 0)
		ok = stage_free_block(cursor->vol, inode, doomed.items[--doomed.count], err);
	free(doomed.items);
	return ok;
}

bool
file_destroy(struct volume *vol, struct inode *inode, struct fsimg_error *err)
{
	struct block_cursor cursor;

	block_cursor_all(&cursor, vol, inode);
	if (!free_blocks(&cursor, inode, 0, err) || !vol->write->free_inode(vol, inode, err))
		return false;
	stage_forget(vol, inode->inumber);
	return true;
}

/* The block that the old or the new size ends in keeps its bytes up to `edge`, and may resize. */
static bool
move_end(struct volume *vol, struct inode *inode, uint64_t size, struct fsimg_error *err)
{
	uint64_t edge = min_u64(inode->size, size), kept = edge % vol->block_bytes;
	struct block block = {.lbn = (int64_t)(edge / vol->block_bytes)};
	uint8_t *data = NULL;

	if (kept != 0 && !block_find(vol, inode, block.lbn, &block, err))
		return false;
	if (block.addr != 0 && (data = stage_block(vol, inode, block.lbn, true, err)) == NULL)
		return false;
	inode->size = size;
	if (data != NULL) {
		memset(data + kept, 0, block.size_bytes - kept);
		inode->blocks = sub_capped(
		    inode->blocks + block_size_at(vol, inode, block.lbn) / vol->count_bytes,
		    block.size_bytes / vol->count_bytes);
	}
	return true;
}

bool
content_set_size(struct volume *vol, struct inode *inode, uint64_t size, struct fsimg_error *err)
{
	uint64_t blocks = div_up(size, vol->block_bytes);
	struct block_cursor cursor;

	if (size > max_file_bytes(vol))
		return fail(err, FSIMG_LIMIT, "a file here holds at most %" PRIu64 " bytes",
		    max_file_bytes(vol));
	if (size < inode->size) {
		block_cursor_range(&cursor, vol, inode, blocks, max_file_blocks(vol));
		if (!free_blocks(&cursor, inode, blocks, err))
			return false;
	}
	return size == inode->size || move_end(vol, inode, size, err);
}

bool
content_resize(struct volume *vol, struct inode *inode, uint64_t size, struct fsimg_error *err)
{
	struct block last;

	if (!content_set_size(vol, inode, size, err))
		return false;
	if (size == 0)
		return true;
	return block_find(vol, inode, (int64_t)((size - 1) / vol->block_bytes), &last, err) &&
	    (last.addr != 0 || stage_block(vol, inode, last.lbn, false, err) != NULL);
}

bool
content_write(struct volume *vol, struct inode *inode, const void *data, size_t length,
    uint64_t offset, struct fsimg_error *err)
{
	const struct staged_file *file = staged_file(vol, inode->inumber);
	uint64_t end = add_capped(offset, length),
		 limit = max_u64(FLUSH_BYTES / vol->block_bytes,
		     2 * inode->size / vol->block_bytes / vol->pointers_per_block);

	if (length > 0 && end > inode->size && !content_set_size(vol, inode, end, err))
		return false;
	for (uint64_t at = offset, here; at < end; at += here) {
		uint64_t within = at % vol->block_bytes;

		here = min_u64(end - at, vol->block_bytes - within);

		uint8_t *block = stage_block(
		    vol, inode, (int64_t)(at / vol->block_bytes), here < vol->block_bytes, err);

		if (block == NULL)
			return false;
		memcpy(block + within, (const uint8_t *)data + (at - offset), here);

		/*
		 * Only after a whole block, so that none is put twice. Indirect blocks stay staged.
		 */
		if (within + here == vol->block_bytes && file->blocks.count >= limit &&
		    !stage_flush_data(vol, inode, err))
			return false;
	}
	return true;
}

bool
content_set_link(
    struct volume *vol, struct inode *inode, const char *target, struct fsimg_error *err)
{
	size_t length = strlen(target);

	if (inode_is_inline(vol, inode))
		inode_set_inline(vol, inode, "", 0);
	else if (!content_set_size(vol, inode, 0, err))
		return false;
	if (length >= vol->inline_link_limit || length >= pointer_area_bytes(vol))
		return content_write(vol, inode, target, length, 0, err);
	inode_set_inline(vol, inode, target, length);
	return true;
}
