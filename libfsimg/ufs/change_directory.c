#include "ufs/change.h"

uint8_t *
dir_stage_chunk(
    struct volume *vol, struct inode *directory, uint64_t offset, struct fsimg_error *err)
{
	uint8_t *block =
	    stage_block(vol, directory, (int64_t)(offset / vol->block_bytes), true, err);

	return block == NULL ? NULL
			     : block + (offset - offset % vol->dir_chunk_bytes) % vol->block_bytes;
}

/* Adds an empty chunk, and describes it as one unused entry. */
static bool
add_chunk(
    struct volume *vol, struct inode *directory, struct dir_entry *room, struct fsimg_error *err)
{
	*room = (struct dir_entry){.offset = round_up(directory->size, vol->dir_chunk_bytes),
	    .reclen = vol->dir_chunk_bytes,
	    .name = ""};
	return content_resize(vol, directory, room->offset + room->reclen, err);
}

/* An entry with `needed` bytes to spare. Its name is valid only until the cursor moves. */
static bool
find_room(struct dir_cursor *cursor, uint64_t needed, struct dir_entry *room)
{
	enum dir_event event;

	while ((event = dir_next(cursor, room)) != DIR_END) {
		if (event == DIR_ENTRY && dir_entry_room(cursor->vol, room) >= needed)
			return true;
	}
	return false;
}

bool
dir_add(struct volume *vol, struct inode *directory, const char *name, uint64_t ino,
    enum fsimg_type type, uint64_t *offset, struct fsimg_error *err)
{
	struct dir_entry room,
	    entry = {.ino = ino, .type = type, .name_length = strlen(name), .name = name};
	struct dir_cursor cursor;

	if (entry.name_length > FSIMG_NAME_MAX)
		return fail(err, FSIMG_LIMIT, "a name has at most %d bytes", FSIMG_NAME_MAX);
	dir_cursor_open(&cursor, vol, directory);
	cursor.offset = *offset - *offset % vol->dir_chunk_bytes;
	if (!find_room(&cursor, dir_entry_size(vol, entry.name_length), &room) &&
	    !add_chunk(vol, directory, &room, err))
		return false;

	uint8_t *chunk = dir_stage_chunk(vol, directory, room.offset, err);
	uint64_t kept = room.reclen - dir_entry_room(vol, &room),
		 at = room.offset % vol->dir_chunk_bytes;

	if (chunk == NULL)
		return false;
	entry.reclen = room.reclen - kept;
	room.reclen = kept;
	if (kept > 0)
		dir_entry_encode(vol, &room, chunk + at);
	dir_entry_encode(vol, &entry, chunk + at + kept);
	*offset = room.offset + kept;
	return true;
}

bool
dir_init(struct volume *vol, struct inode *directory, uint64_t parent_ino, struct fsimg_error *err)
{
	uint64_t offset = 0;

	return dir_add(vol, directory, ".", directory->inumber, FSIMG_DIRECTORY, &offset, err) &&
	    dir_add(vol, directory, "..", parent_ino, FSIMG_DIRECTORY, &offset, err);
}

/* Stages the entry at `offset`, and returns its chunk. */
static uint8_t *
stage_entry(struct volume *vol, struct inode *directory, uint64_t offset, struct dir_entry *entry,
    struct fsimg_error *err)
{
	uint8_t *chunk = dir_stage_chunk(vol, directory, offset, err);
	const char *fault = chunk == NULL
	    ? NULL
	    : dir_entry_decode(vol, chunk, offset % vol->dir_chunk_bytes, entry);

	if (fault != NULL)
		error_set(err, FSIMG_DAMAGED, "directory inode %" PRIu64 ": %s", directory->inumber,
		    fault);
	return fault == NULL ? chunk : NULL;
}

bool
dir_retarget(struct volume *vol, struct inode *directory, uint64_t offset, uint64_t ino,
    enum fsimg_type type, struct fsimg_error *err)
{
	struct dir_entry entry;
	uint8_t *chunk = stage_entry(vol, directory, offset, &entry, err);

	if (chunk == NULL)
		return false;
	entry.ino = ino;
	entry.type = type;
	dir_entry_encode(vol, &entry, chunk + offset % vol->dir_chunk_bytes);
	return true;
}

/* The entry is marked unused, so that no repair revives it, and joined to the one before. */
bool
dir_remove(struct volume *vol, struct inode *directory, uint64_t offset, struct fsimg_error *err)
{
	struct dir_entry entry, before;
	uint8_t *chunk = stage_entry(vol, directory, offset, &entry, err);
	uint64_t target = offset % vol->dir_chunk_bytes;

	if (chunk == NULL)
		return false;
	entry.ino = 0;
	dir_entry_encode(vol, &entry, chunk + target);
	for (uint64_t at = 0; at < target; at += before.reclen) {
		if (dir_entry_decode(vol, chunk, at, &before) == NULL &&
		    at + before.reclen == target) {
			before.reclen += entry.reclen;
			dir_entry_encode(vol, &before, chunk + at);
		}
	}
	return true;
}

bool
count_link(struct inode *inode, struct fsimg_error *err)
{
	if (inode->nlink >= MAX_LINKS)
		return fail(err, FSIMG_LIMIT,
		    "a file has at most %d links, and a directory %d subdirectories", MAX_LINKS,
		    MAX_LINKS - 2);
	inode->nlink++;
	return true;
}

bool
link_add(struct volume *vol, struct inode *directory, const char *name, struct inode *file,
    uint64_t *offset, struct fsimg_error *err)
{
	return count_link(file, err) &&
	    dir_add(vol, directory, name, file->inumber, inode_type(file), offset, err);
}

struct inode *
dir_create(struct volume *vol, struct inode *parent, const char *name, uint64_t permissions,
    uint64_t *offset, struct fsimg_error *err)
{
	struct inode *made =
	    file_create(vol, parent->inumber, inode_mode(FSIMG_DIRECTORY, permissions), err);
	bool ok = made != NULL && dir_init(vol, made, parent->inumber, err) &&
	    count_link(made, err) && count_link(parent, err) &&
	    link_add(vol, parent, name, made, offset, err);

	return ok ? made : NULL;
}
