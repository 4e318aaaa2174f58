#include "edit/names.h"

#include "base/hash.h"
#include "edit/rooms.h"
#include "ufs/path.h"

#define INDEXED_BYTES (2 * KIB) /* a smaller directory is as quickly searched */
#define SHARED_HASH UINT64_MAX  /* several names have had this hash, so only a search can tell */

struct name_index {
	struct map offsets; /* by the hash of the name */
	struct rooms rooms; /* never less than there is; a chunk is measured before it is used */
};

static uint64_t
hash_name(const char *name)
{
	return hash_text(FNV_BASIS, name, strlen(name));
}

static bool
index_add(struct name_index *index, const char *name, uint64_t offset, struct fsimg_error *err)
{
	size_t before = index->offsets.count;
	struct map_entry *entry = map_add(&index->offsets, hash_name(name), err);

	if (entry != NULL)
		entry->number = index->offsets.count > before ? offset : SHARED_HASH;
	return entry != NULL;
}

static bool
may_have_room(
    const struct volume *vol, struct name_index *index, uint64_t offset, struct fsimg_error *err)
{
	return rooms_set(&index->rooms, (size_t)(offset / vol->dir_chunk_bytes),
	    (uint16_t)vol->dir_chunk_bytes, err);
}

static bool
fail_unreadable(const struct dir_cursor *cursor, struct fsimg_error *err)
{
	*err = cursor->why;
	return fail_within(err, "directory inode %" PRIu64, cursor->inode->inumber);
}

static bool
index_fill(struct volume *vol, const struct inode *directory, struct name_index *index,
    struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	enum dir_event event;

	dir_cursor_open(&cursor, vol, directory);
	while ((event = dir_next(&cursor, &entry)) == DIR_ENTRY) {
		if (entry.ino != 0 && !index_add(index, entry.name, entry.offset, err))
			return false;
		if (dir_entry_room(vol, &entry) > 0 &&
		    !may_have_room(vol, index, entry.offset, err))
			return false;
	}
	return event == DIR_END || fail_unreadable(&cursor, err);
}

static struct name_index *
index_of(struct names *names, const struct inode *directory, struct fsimg_error *err)
{
	struct map_entry *entry = map_add(&names->indexes, directory->inumber, err);

	if (entry == NULL || entry->pointer != NULL)
		return entry == NULL ? NULL : entry->pointer;
	entry->pointer = allocate(1, sizeof(struct name_index), err);
	if (entry->pointer != NULL && index_fill(names->vol, directory, entry->pointer, err))
		return entry->pointer;
	names_forget(names, directory->inumber);
	return NULL;
}

static bool
search(struct dir_cursor *cursor, struct slot *slot, struct fsimg_error *err)
{
	struct dir_entry entry;
	enum dir_event event;

	while ((event = dir_next(cursor, &entry)) == DIR_ENTRY) {
		if (entry.ino != 0 && strcmp(entry.name, slot->name) == 0) {
			slot->ino = entry.type == FSIMG_WHITEOUT ? 0 : entry.ino;
			slot->has_entry = true;
			slot->offset = entry.offset;
			return true;
		}
	}
	return event == DIR_END || fail_unreadable(cursor, err);
}

bool
names_find(struct names *names, const struct inode *directory, const char *name, size_t name_length,
    struct slot *slot, struct fsimg_error *err)
{
	uint64_t chunk_bytes = names->vol->dir_chunk_bytes;
	struct dir_cursor cursor;

	if (!inode_is_directory(directory))
		return fail(err, FSIMG_NOT_DIRECTORY, "not a directory");
	if (name_length > FSIMG_NAME_MAX)
		return fail(err, FSIMG_LIMIT, "a name has at most %d bytes", FSIMG_NAME_MAX);
	*slot = (struct slot){.directory = directory->inumber};
	memcpy(slot->name, name, name_length);
	dir_cursor_open(&cursor, names->vol, directory);
	if (directory->size <= INDEXED_BYTES)
		return search(&cursor, slot, err);

	const struct name_index *index = index_of(names, directory, err);
	const struct map_entry *known =
	    index == NULL ? NULL : map_find(&index->offsets, hash_name(slot->name));

	if (known == NULL)
		return index != NULL;
	if (known->number != SHARED_HASH) {
		cursor.offset = known->number - known->number % chunk_bytes;
		cursor.end = cursor.offset + chunk_bytes;
	}
	return search(&cursor, slot, err);
}

static bool
find_inode(void *names, const struct inode *directory, const char *name, size_t name_length,
    uint64_t *ino, struct fsimg_error *err)
{
	struct slot slot;

	if (!names_find(names, directory, name, name_length, &slot, err))
		return false;
	*ino = slot.ino;
	return slot.ino != 0 || fail(err, FSIMG_NOT_FOUND, "no such file or directory");
}

bool
names_resolve(struct names *names, const char *path, bool follow, struct inode *inode,
    struct fsimg_error *err)
{
	if (*path == '\0')
		return fail(err, FSIMG_INVALID, "a path cannot be empty");
	return path_resolve_with(
	    names->vol, &(struct name_finder){names, find_inode}, path, follow, inode, err);
}

static uint16_t
measure_room(struct volume *vol, const struct inode *directory, uint64_t offset)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	uint64_t most = 0;

	dir_cursor_open(&cursor, vol, directory);
	cursor.offset = offset;
	cursor.end = offset + vol->dir_chunk_bytes;
	while (dir_next(&cursor, &entry) == DIR_ENTRY)
		most = max_u64(most, dir_entry_room(vol, &entry));
	return (uint16_t)most;
}

/* The first chunk in which the name fits, or else the directory's end. */
static bool
find_room(struct volume *vol, const struct inode *directory, struct name_index *index,
    struct slot *slot, struct fsimg_error *err)
{
	uint64_t needed = dir_entry_size(vol, strlen(slot->name));

	for (size_t chunk; (chunk = rooms_first(&index->rooms, needed)) != NO_CHUNK;) {
		slot->offset = chunk * vol->dir_chunk_bytes;

		uint16_t room = measure_room(vol, directory, slot->offset);

		if (room >= needed)
			return true;
		if (!rooms_set(&index->rooms, chunk, room, err))
			return false;
	}
	slot->offset = directory->size;
	return may_have_room(vol, index, slot->offset, err);
}

bool
names_set(struct names *names, struct inode *directory, struct slot *slot, const struct inode *file,
    struct fsimg_error *err)
{
	struct name_index *index = map_pointer(&names->indexes, slot->directory);

	slot->ino = file->inumber;
	if (slot->has_entry)
		return dir_retarget(
		    names->vol, directory, slot->offset, slot->ino, inode_type(file), err);
	slot->has_entry = true;
	slot->offset = 0;
	return (index == NULL || find_room(names->vol, directory, index, slot, err)) &&
	    dir_add(names->vol, directory, slot->name, slot->ino, inode_type(file), &slot->offset,
		err) &&
	    (index == NULL || index_add(index, slot->name, slot->offset, err));
}

bool
names_clear(
    struct names *names, struct inode *directory, struct slot *slot, struct fsimg_error *err)
{
	struct name_index *index = map_pointer(&names->indexes, slot->directory);

	if (index != NULL) {
		const struct map_entry *known = map_find(&index->offsets, hash_name(slot->name));

		if (known != NULL && known->number != SHARED_HASH)
			map_remove(&index->offsets, known->key);
		if (!may_have_room(names->vol, index, slot->offset, err))
			return false;
	}
	slot->ino = 0;
	slot->has_entry = false;
	return dir_remove(names->vol, directory, slot->offset, err);
}

static void
index_free(struct name_index *index)
{
	if (index == NULL)
		return;
	map_free(&index->offsets);
	rooms_free(&index->rooms);
	free(index);
}

void
names_forget(struct names *names, uint64_t ino)
{
	index_free(map_pointer(&names->indexes, ino));
	map_remove(&names->indexes, ino);
}

void
names_forget_all(struct names *names)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&names->indexes, &at)) != NULL;)
		index_free(entry->pointer);
	map_free(&names->indexes);
}
