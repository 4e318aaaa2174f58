#include "lfs/history/name_search.h"

#include "ufs/blockmap.h"
#include "ufs/directory.h"

struct searched {
	struct map lacking; /* a block's address -> how many of its bytes lack the name */
	size_t name_length;
	char name[FSIMG_NAME_MAX];
};

static struct searched *
searched_for(struct name_search *search, uint64_t ino, const char *name, size_t name_length,
    struct fsimg_error *err)
{
	struct map_entry *entry = map_add(&search->directories, ino, err);

	if (entry == NULL ||
	    (entry->pointer == NULL &&
		(entry->pointer = allocate(1, sizeof(struct searched), err)) == NULL))
		return NULL;

	struct searched *searched = entry->pointer;

	if (searched->name_length != name_length ||
	    memcmp(searched->name, name, name_length) != 0) {
		map_free(&searched->lacking);
		searched->name_length = name_length;
		memcpy(searched->name, name, name_length);
	}
	return searched;
}

/* As dir_lookup, in one block. `err` is left alone for a block that is known to lack the name. */
static enum fsimg_code
search_block(struct volume *vol, struct searched *searched, const struct inode *directory,
    const struct block *block, uint64_t *ino, struct fsimg_error *err)
{
	uint64_t start = (uint64_t)block->lbn * vol->block_bytes;
	struct fsimg_range part = {start, min_u64(vol->block_bytes, directory->size - start)};
	struct map_entry *known = map_find(&searched->lacking, block->addr);

	if (known != NULL && known->number == part.length)
		return FSIMG_NOT_FOUND;
	if (dir_lookup_in(vol, directory, part, searched->name, searched->name_length, ino, err))
		return FSIMG_OK;
	if (err->code == FSIMG_NOT_FOUND &&
	    (known = map_add(&searched->lacking, block->addr, err)) != NULL)
		known->number = part.length;
	return err->code;
}

bool
name_search_find(void *context, const struct inode *directory, const char *name, size_t name_length,
    uint64_t *ino, struct fsimg_error *err)
{
	struct name_search *search = context;
	struct volume *vol = search->vol;
	uint64_t unknown = div_up(directory->size, vol->block_bytes);

	if (!inode_is_directory(directory) || name_length > FSIMG_NAME_MAX || unknown <= 1)
		return dir_lookup(vol, directory, name, name_length, ino, err);

	struct searched *searched =
	    searched_for(search, directory->inumber, name, name_length, err);
	struct block_cursor cursor;
	struct block block;

	if (searched == NULL)
		return false;
	block_cursor_range(&cursor, vol, directory, 0, unknown);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST || block.lbn < 0)
			continue;

		enum fsimg_code code = search_block(vol, searched, directory, &block, ino, err);

		if (code == FSIMG_NOT_FOUND)
			unknown--;
		else if (code == FSIMG_OK || !fsimg_is_loss(err))
			return code == FSIMG_OK;
	}
	if (unknown == 0)
		return fail(err, FSIMG_NOT_FOUND, "no such file or directory");
	return fail(
	    err, FSIMG_DAMAGED, "part of directory inode %" PRIu64 " is lost", directory->inumber);
}

void
name_search_free(struct name_search *search)
{
	size_t position = 0;

	for (struct map_entry *entry;
	     (entry = map_next(&search->directories, &position)) != NULL;) {
		struct searched *searched = entry->pointer;

		if (searched != NULL)
			map_free(&searched->lacking);
		free(searched);
	}
	map_free(&search->directories);
}
