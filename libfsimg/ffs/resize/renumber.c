#include "ffs/resize/renumber.h"

#include "ffs/write/update.h"
#include "ufs/change.h"

/* The old slot is never freed, so its owner's quota is credited here. */
bool
ffs_renumber(struct ffs *fs, struct inode *inode, struct map *numbers, struct fsimg_error *err)
{
	uint64_t old = inode->inumber;
	struct map_entry *entry;

	if (!quota_charge(fs, fs->sb.quotafile, fs->update->usage_changes, inode, -1, err) ||
	    !fs->vol.write->new_inode(&fs->vol, old, inode, err) ||
	    (entry = map_add(numbers, old, err)) == NULL)
		return false;
	entry->number = inode->inumber;
	for (unsigned kind = 0; fs->sb.quota_magic == QUOTA_MAGIC && kind < QUOTA_KINDS; kind++) {
		if (fs->sb.quotafile[kind] == old)
			fs->sb.quotafile[kind] = inode->inumber;
	}
	return true;
}

static uint64_t
number_of(const struct map *numbers, uint64_t ino)
{
	const struct map_entry *entry = map_find(numbers, ino);

	return entry == NULL ? ino : entry->number;
}

static bool
follow_in(struct volume *vol, uint64_t ino, const struct map *numbers, struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	struct inode directory, *staged;

	if (!inode_read(vol, ino, &directory, err))
		return false;
	dir_cursor_open(&cursor, vol, &directory);
	for (enum dir_event event; (event = dir_next(&cursor, &entry)) != DIR_END;) {
		if (event == DIR_DAMAGE) {
			*err = cursor.why;
			return false;
		}

		uint64_t new = number_of(numbers, entry.ino);

		if (new != entry.ino &&
		    ((staged = stage_inode(vol, ino, err)) == NULL ||
			!dir_retarget(vol, staged, entry.offset, new, entry.type, err)))
			return false;
	}
	return stage_relieve(vol, err);
}

bool
ffs_follow_numbers(struct volume *vol, const ino_list *directories, const struct map *numbers,
    struct mover *mover, struct fsimg_error *err)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(numbers, &at)) != NULL;) {
		struct map_entry *back = map_add(mover->old_numbers, entry->number, err);

		if (back == NULL)
			return false;
		back->number = entry->key;
	}
	for (size_t i = 0; numbers->count > 0 && i < directories->count; i++) {
		if (!progress_count(&vol->listener, "renumbering", i, directories->count, err) ||
		    !follow_in(vol, number_of(numbers, directories->items[i]), numbers, err))
			return false;
	}
	return true;
}
