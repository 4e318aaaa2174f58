#include "lfs/write/inode_map.h"

#include "lfs/write/ifile.h"
#include "lfs/write/update.h"

#define FIRST_FREE_INO (FSIMG_ROOT_INO + 1)

static bool
load_entry(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	struct lfs_update *update = context;

	(void)err;
	if (entry == NULL)
		return false;
	if (ino >= FSIMG_ROOT_INO && !ifile_entry_is_free(entry))
		update->inodes_in_use++;
	else if (ino >= FIRST_FREE_INO)
		bitmap_set(&update->free_inodes, ino);
	return true;
}

bool
inode_map_load(struct lfs *fs, struct fsimg_error *err)
{
	fs->update->inodes_in_use = 1;
	return bitmap_resize(&fs->update->free_inodes, fs->vol.inode_limit, err) &&
	    ifile_entry_scan(fs, load_entry, fs->update, err);
}

static bool
note_change(struct lfs_update *update, uint64_t ino, struct fsimg_error *err)
{
	return !update->list_is_sorted || vector_push(&update->relinked, ino, err);
}

static bool
reach(struct lfs *fs, uint64_t ino, struct fsimg_error *err)
{
	struct bitmap *free_inodes = &fs->update->free_inodes;
	uint64_t old_limit = fs->vol.inode_limit;

	if (!ifile_reach(fs, ino, err) ||
	    (fs->vol.inode_limit > free_inodes->size &&
		!bitmap_resize(free_inodes, 2 * fs->vol.inode_limit, err)))
		return false;
	for (uint64_t added = old_limit; added < fs->vol.inode_limit; added++) {
		bitmap_set(free_inodes, added);
		if (!note_change(fs->update, added, err))
			return false;
	}
	return true;
}

static uint64_t
free_from(const struct lfs *fs, uint64_t ino)
{
	return bitmap_find(&fs->update->free_inodes, ino, fs->vol.inode_limit, true);
}

bool
inode_map_find_free(struct lfs *fs, uint64_t *ino, struct fsimg_error *err)
{
	*ino = fs->update->lowest_free = free_from(fs, fs->update->lowest_free);
	return reach(fs, *ino, err);
}

bool
inode_map_set(
    struct lfs *fs, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	struct lfs_update *update = fs->update;
	bool is_free = ifile_entry_is_free(entry);
	struct ifile_entry old;

	if (!reach(fs, ino, err) || !ifile_entry_get(fs, ino, &old, err) ||
	    !ifile_entry_put(fs, ino, entry, err) ||
	    !lfs_release_bytes(fs, old.daddr, fs->vol.inode_bytes, err))
		return false;
	if (is_free == ifile_entry_is_free(&old))
		return true;
	if (is_free) {
		update->inodes_in_use--;
		update->lowest_free = min_u64(update->lowest_free, ino);
	} else {
		update->inodes_in_use++;
	}
	bitmap_fill(&update->free_inodes, ino, 1, is_free && ino >= FIRST_FREE_INO);
	return note_change(update, ino, err);
}

/* Points a free inode at the next. An entry that is right already is not staged. */
static bool
relink(struct lfs *fs, uint64_t ino, struct fsimg_error *err)
{
	struct ifile_entry entry;

	if (!bitmap_test(&fs->update->free_inodes, ino))
		return true;
	if (!ifile_entry_get(fs, ino, &entry, err))
		return false;

	uint64_t next = free_from(fs, ino + 1) % fs->vol.inode_limit;

	if (entry.nextfree == next && entry.daddr == 0 && entry.version != 0)
		return true;
	entry = (struct ifile_entry){.version = max_u64(entry.version, 1), .nextfree = next};
	return ifile_entry_put(fs, ino, &entry, err);
}

bool
inode_map_link(struct lfs *fs, uint64_t *head, uint64_t *tail, struct fsimg_error *err)
{
	struct lfs_update *update = fs->update;
	bool ok = inode_map_find_free(fs, head, err);

	if (update->relinked.count > fs->entries_per_block * 2)
		update->list_is_sorted = false; /* going through all is then quicker */
	for (uint64_t ino = *head; ok && !update->list_is_sorted && ino < fs->vol.inode_limit;
	     ino++)
		ok = relink(fs, ino, err);
	for (size_t i = 0; ok && update->list_is_sorted && i < update->relinked.count; i++) {
		uint64_t ino = update->relinked.items[i];

		ok = relink(fs, ino, err) &&
		    relink(fs, bitmap_find_last(&update->free_inodes, ino), err);
	}
	update->list_is_sorted = true;
	update->relinked.count = 0;
	*tail = ok ? bitmap_find_last(&update->free_inodes, fs->vol.inode_limit) : 0;
	return ok;
}
