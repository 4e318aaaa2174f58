#include "lfs/clean/segment_owners.h"

#include "ufs/blockmap.h"

const resident_list *
residents_of(const struct residents *residents, uint64_t segment)
{
	return map_pointer(&residents->lists, segment);
}

static void
free_list(resident_list *list)
{
	if (list != NULL)
		free(list->items);
	free(list);
}

void
residents_forget(struct residents *residents, uint64_t segment)
{
	free_list(map_pointer(&residents->lists, segment));
	map_remove(&residents->lists, segment);
}

void
residents_free(struct residents *residents)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&residents->lists, &at)) != NULL;)
		free_list(entry->pointer);
	map_free(&residents->lists);
}

bool
residents_add(struct residents *residents, uint64_t ino, const struct block *block, uint64_t addr,
    struct fsimg_error *err)
{
	struct map_entry *entry = map_add(&residents->lists, segment_of(residents->fs, addr), err);

	if (entry == NULL ||
	    (entry->pointer == NULL &&
		(entry->pointer = allocate(1, sizeof(resident_list), err)) == NULL))
		return false;

	resident_list *list = entry->pointer;
	uint64_t lbn = block == NULL ? 0 : lbn_first(&residents->fs->vol, block->lbn);
	struct resident added = {ino, lbn, lbn + (block != NULL)};

	if (list->count == 0)
		return vector_push(list, added, err);

	struct resident *last = &list->items[list->count - 1];

	if (last->ino != ino || (block != NULL && (lbn < last->start_lbn || lbn > last->end_lbn)))
		return vector_push(list, added, err);
	last->end_lbn = max_u64(last->end_lbn, added.end_lbn);
	return true;
}

static bool
add_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct residents *residents = context;
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	if (inode == NULL)
		return false;
	block_cursor_all(&cursor, &residents->fs->vol, inode);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		if (!residents_add(residents, ino, &block, block.addr, err))
			return false;
	}
	if (event == BLOCK_LOST)
		*err = cursor.why;
	return event == BLOCK_END &&
	    residents_add(residents, ino, NULL, lfs_addrs(residents->fs, inode->disk_offset), err);
}

bool
residents_load(struct residents *residents, struct lfs *fs, struct fsimg_error *err)
{
	*residents = (struct residents){.fs = fs};
	return fs->vol.ops->scan_inodes(&fs->vol, add_file, residents, err);
}
