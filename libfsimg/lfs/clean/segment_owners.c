#include "lfs/clean/segment_owners.h"

#include "ufs/blockmap.h"

const owner_list *
segment_owners_of(const struct segment_owners *owners, uint64_t segment)
{
	return map_pointer(&owners->lists, segment);
}

static void
free_list(owner_list *list)
{
	if (list != NULL)
		free(list->items);
	free(list);
}

void
segment_owners_forget(struct segment_owners *owners, uint64_t segment)
{
	free_list(map_pointer(&owners->lists, segment));
	map_remove(&owners->lists, segment);
}

void
segment_owners_free(struct segment_owners *owners)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&owners->lists, &at)) != NULL;)
		free_list(entry->pointer);
	map_free(&owners->lists);
}

bool
segment_owners_add(struct segment_owners *owners, uint64_t ino, const struct block *block,
    uint64_t addr, struct fsimg_error *err)
{
	struct map_entry *entry = map_add(&owners->lists, segment_of(owners->fs, addr), err);

	if (entry == NULL ||
	    (entry->pointer == NULL &&
		(entry->pointer = allocate(1, sizeof(owner_list), err)) == NULL))
		return false;

	owner_list *list = entry->pointer;
	uint64_t lbn = block == NULL ? 0 : lbn_first(&owners->fs->vol, block->lbn);
	struct segment_owner added = {ino, lbn, lbn + (block != NULL)};

	if (list->count == 0)
		return vector_push(list, added, err);

	struct segment_owner *last = &list->items[list->count - 1];

	if (last->ino != ino || (block != NULL && (lbn < last->start_lbn || lbn > last->end_lbn)))
		return vector_push(list, added, err);
	last->end_lbn = max_u64(last->end_lbn, added.end_lbn);
	return true;
}

static bool
add_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct segment_owners *owners = context;
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	if (inode == NULL)
		return false;
	block_cursor_all(&cursor, &owners->fs->vol, inode);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		if (!segment_owners_add(owners, ino, &block, block.addr, err))
			return false;
	}
	if (event == BLOCK_LOST)
		*err = cursor.why;
	return event == BLOCK_END &&
	    segment_owners_add(owners, ino, NULL, lfs_addrs(owners->fs, inode->disk_offset), err);
}

bool
segment_owners_load(struct segment_owners *owners, struct lfs *fs, struct fsimg_error *err)
{
	*owners = (struct segment_owners){.fs = fs};
	return fs->vol.ops->scan_inodes(&fs->vol, add_file, owners, err);
}
