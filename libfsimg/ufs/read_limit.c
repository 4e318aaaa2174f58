#include "ufs/read_limit.h"

#include "ufs/blockmap.h"

#define STRAY_POINTER_BYTES 64 /* the charge for one that leads to no block of the image */

/* A verdict is a count of bytes that may be read, doubled, and this bit if no more may. */
#define IS_CUT 1
#define UNCUT (UINT64_MAX - IS_CUT)

void
read_limit_init(struct read_limit *read_limit)
{
	*read_limit = (struct read_limit){0};
	pthread_mutex_init(&read_limit->lock, NULL);
}

void
read_limit_free(struct read_limit *read_limit)
{
	map_free(&read_limit->verdicts);
	map_free(&read_limit->charged);
	map_free(&read_limit->reached);
	pthread_mutex_destroy(&read_limit->lock);
}

static uint64_t
count_blocks(struct volume *vol, const struct inode *inode, uint64_t limit_bytes, uint64_t *bytes)
{
	struct block_cursor cursor;
	struct block block;

	block_cursor_range(&cursor, vol, inode, 0, max_file_blocks(vol));
	cursor.budget = UINT64_MAX; /* `limit_bytes` is the bound here */
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		bool is_there = event == BLOCK_FOUND &&
		    addr_in_range(vol, block.addr, block.size_bytes) &&
		    addr_offset(vol, block.addr) < vol->dev->size_bytes;

		*bytes += is_there ? block.size_bytes : STRAY_POINTER_BYTES;
		if (*bytes > limit_bytes)
			return 2 * lbn_first(vol, block.lbn) * vol->block_bytes + IS_CUT;
	}
	return UNCUT;
}

/* Sizes are taken on trust while they add up to less than the image, as dense files' do. */
static uint64_t
judge(struct volume *vol, const struct inode *inode)
{
	struct read_limit *read_limit = &vol->read_limit;
	uint64_t image_bytes = volume_held_bytes(vol), bytes = 0;
	uint64_t left_bytes =
	    sub_capped(mul_capped(image_bytes, LIMIT_IMAGES), read_limit->counted_bytes);
	struct fsimg_error ignored;

	if (fits_within(read_limit->trusted_bytes, inode->size, image_bytes)) {
		read_limit->trusted_bytes += inode->size;
		return 2 * inode->size;
	}
	if (map_find(&read_limit->charged, inode->inumber) != NULL)
		return count_blocks(vol, inode, image_bytes, &bytes);
	if (left_bytes == 0)
		return IS_CUT;

	uint64_t verdict = count_blocks(vol, inode, image_bytes, &bytes);

	if (map_add(&read_limit->charged, inode->inumber, &ignored) != NULL)
		read_limit->counted_bytes += bytes;
	return verdict;
}

uint64_t
read_limit_end(struct volume *vol, const struct inode *inode)
{
	struct read_limit *read_limit = &vol->read_limit;
	struct fsimg_error ignored;

	if (inode->size <= SMALL_FILE_BYTES)
		return UINT64_MAX;
	pthread_mutex_lock(&read_limit->lock);

	/* Without memory to keep a verdict, it is reached anew each time. */
	struct map_entry unkept = {0},
			 *entry = map_add(&read_limit->verdicts, inode->disk_offset, &ignored);

	if (entry == NULL)
		entry = &unkept;
	if ((entry->number & IS_CUT) == 0 && entry->number / 2 < inode->size)
		entry->number = judge(vol, inode);

	uint64_t verdict = entry->number;

	pthread_mutex_unlock(&read_limit->lock);
	return (verdict & IS_CUT) != 0 ? verdict / 2 : UINT64_MAX;
}

bool
read_limit_allows_directory(struct volume *vol, uint64_t ino, uint64_t offset, uint64_t length)
{
	struct read_limit *read_limit = &vol->read_limit;
	struct fsimg_error ignored;

	pthread_mutex_lock(&read_limit->lock);

	struct map_entry unkept = {0}, *reached = map_add(&read_limit->reached, ino, &ignored);

	if (reached == NULL)
		reached = &unkept;

	uint64_t new_bytes = min_u64(length, sub_capped(offset + length, reached->number));
	bool ok = new_bytes == 0 ||
	    read_limit->directory_bytes / DIRECTORY_LIMIT_IMAGES < volume_held_bytes(vol);

	if (ok) {
		read_limit->directory_bytes += new_bytes;
		reached->number = max_u64(reached->number, offset + length);
	}
	pthread_mutex_unlock(&read_limit->lock);
	return ok;
}
