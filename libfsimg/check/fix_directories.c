/* Fixes to directories and their entries. */
#include "check/fixes.h"

#define ROOT_PERMISSIONS 0755
#define EMPTY_NAME_BYTES 4 /* a NUL and its padding */
#define MAX_CHUNK_ENTRIES (MAX_CHUNK_BYTES / 12 + 2)

bool
fix_directory_size(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *directory = stage_inode(check->vol, finding->ino, err);

	if (directory != NULL)
		directory->size = round_up(directory->size, check->vol->dir_chunk_bytes);
	return directory != NULL;
}

static void
empty_chunk(const struct volume *vol, uint8_t *chunk)
{
	memset(chunk, 0, vol->dir_chunk_bytes);
	dir_entry_encode(
	    vol, &(struct dir_entry){.reclen = vol->dir_chunk_bytes, .name = ""}, chunk);
}

bool
fix_directory_hole(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode *directory = stage_inode(vol, finding->ino, err);

	if (directory == NULL)
		return false;
	if (finding->length > max_u64(check->census.used_bytes, MIB))
		return fail(err, FSIMG_LIMIT, "the hole is too large to fill");
	for (uint64_t done = 0; done < finding->length; done += vol->dir_chunk_bytes) {
		uint8_t *chunk = dir_stage_chunk(vol, directory, finding->offset + done, err);

		if (chunk == NULL)
			return false;
		empty_chunk(vol, chunk);
	}
	return true;
}

/* An entry with one bad length still has its inode number and its name. */
static bool
rescue_entry(const struct check *check, const uint8_t *raw, struct dir_entry *entry)
{
	const struct volume *vol = check->vol;
	uint64_t name_at = dir_entry_size(vol, 0) - EMPTY_NAME_BYTES;

	if (entry->reclen < dir_entry_size(vol, 1))
		return false;

	uint64_t room = min_u64(entry->reclen - name_at, FSIMG_NAME_MAX + 1);

	entry->ino = get_unsigned(raw, vol->dir_layout == DIR_64 ? 8 : 4, vol->order);
	entry->name = (const char *)raw + name_at;
	entry->name_length = strnlen(entry->name, room);

	const struct check_node *node = check_node(check, entry->ino);

	if (node == NULL || entry->name_length == 0 || entry->name_length == room ||
	    strchr(entry->name, '/') != NULL)
		return false;
	entry->type = node->type;

	/* Old names linger in free space: take only one that a file is short of. */
	return lacks_name(check, entry->ino);
}

/* The entries of a chunk that are worth keeping, apart from "." and "..". */
static size_t
gather_entries(const struct check *check, const uint8_t *chunk, struct dir_entry *entries)
{
	const struct volume *vol = check->vol;
	struct dir_entry entry;
	size_t count = 0;

	for (uint64_t at = 0; at < vol->dir_chunk_bytes; at += entry.reclen) {
		bool is_entry = dir_entry_decode(vol, chunk, at, &entry) == NULL ||
		    rescue_entry(check, chunk + at, &entry);

		if (is_entry && entry.ino != 0 && !is_dot_name(entry.name))
			entries[count++] = entry;
	}
	return count;
}

static uint64_t
likely_parent(const struct check *check, uint64_t ino)
{
	const struct check_node *node = check_node(check, ino);

	if (node->parent != 0)
		return node->parent;
	return ino != FSIMG_ROOT_INO && node->dotdot != 0 ? node->dotdot : FSIMG_ROOT_INO;
}

/* Empties the chunk, and adds again what it held; the first chunk gets "." and ".." before that. */
bool
fix_directory_chunk(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode *directory = stage_inode(vol, finding->ino, err);
	struct dir_entry entries[MAX_CHUNK_ENTRIES];
	uint8_t old[MAX_CHUNK_BYTES];
	uint64_t offset = finding->where;
	size_t count = 0;

	if (directory == NULL)
		return false;
	if (directory->size > 0) {
		uint8_t *chunk = dir_stage_chunk(vol, directory, offset, err);

		if (chunk == NULL)
			return false;
		count = gather_entries(check, memcpy(old, chunk, vol->dir_chunk_bytes), entries);
		empty_chunk(vol, chunk);
	}

	bool ok = offset >= vol->dir_chunk_bytes ||
	    dir_init(vol, directory, likely_parent(check, finding->ino), err);

	for (size_t i = 0; ok && i < count; i++)
		ok = dir_add(
		    vol, directory, entries[i].name, entries[i].ino, entries[i].type, &offset, err);
	return ok;
}

bool
fix_by_removing_entry(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *directory = stage_inode(check->vol, finding->other_ino, err);

	return directory != NULL && dir_remove(check->vol, directory, finding->where, err);
}

bool
fix_dangling_entry(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	bool revived = false;

	if (check_node(check, finding->ino) == NULL && !try_revival(check, finding, &revived, err))
		return false;
	return revived || fix_by_removing_entry(check, finding, err);
}

bool
fix_entry_type(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *directory = stage_inode(check->vol, finding->other_ino, err);

	return directory != NULL &&
	    dir_retarget(check->vol, directory, finding->where, finding->ino,
		(enum fsimg_type)finding->value, err);
}

bool
fix_root(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode blank = {.inumber = FSIMG_ROOT_INO,
	    .mode = inode_mode(FSIMG_DIRECTORY, ROOT_PERMISSIONS),
	    .nlink = 2,
	    .gen = 1,
	    .atime = vol->now,
	    .birthtime = vol->now};
	bool revived;

	if (!try_revival(check, finding, &revived, err))
		return false;
	if (revived)
		return true;
	file_touch(vol, &blank, true);

	struct inode *root = stage_inode_as(vol, &blank, err);

	return root != NULL && dir_init(vol, root, FSIMG_ROOT_INO, err);
}

bool
set_parent(
    struct volume *vol, struct inode *directory, uint64_t parent_ino, struct fsimg_error *err)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct dir_entry dot;

	return entry_read(vol, directory->inumber, 0, chunk, &dot, err) &&
	    dir_retarget(vol, directory, dot.reclen, parent_ino, FSIMG_DIRECTORY, err);
}

bool
fix_parent(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *directory = stage_inode(check->vol, finding->ino, err);

	return directory != NULL && set_parent(check->vol, directory, finding->value, err);
}
