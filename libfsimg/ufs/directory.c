#include "ufs/directory.h"

#include "ufs/content.h"

/* An entry is an inode number, then these, counted from the number's end. */
enum { RECLEN_AT = 0, TYPE_AT = 2, NAME_LENGTH_AT = 3, NAME_AT = 4, ALIGNMENT = 4 };

static uint64_t
ino_bytes(const struct volume *vol)
{
	return vol->dir_layout == DIR_64 ? 8 : 4;
}

uint64_t
dir_entry_size(const struct volume *vol, size_t name_length)
{
	return ino_bytes(vol) + NAME_AT + round_up(name_length + 1, ALIGNMENT);
}

void
dir_entry_encode(const struct volume *vol, const struct dir_entry *entry, uint8_t *raw)
{
	uint8_t *rest = raw + ino_bytes(vol);

	put_integer(raw, ino_bytes(vol), vol->order, entry->ino);
	put16(rest + RECLEN_AT, vol->order, entry->reclen);
	if (vol->dir_layout == DIR_43BSD) {
		put16(rest + TYPE_AT, vol->order, entry->name_length);
	} else {
		rest[TYPE_AT] = (uint8_t)entry->type;
		rest[NAME_LENGTH_AT] = (uint8_t)entry->name_length;
	}
	memmove(rest + NAME_AT, entry->name, entry->name_length);
	memset(rest + NAME_AT + entry->name_length, 0, ALIGNMENT - entry->name_length % ALIGNMENT);
}

/* `rest` is what follows the inode number, and `room` the most that the entry may take. */
static const char *
decode_name(const struct volume *vol, const uint8_t *rest, uint64_t room, struct dir_entry *entry)
{
	bool old = vol->dir_layout == DIR_43BSD;

	entry->type = old ? FSIMG_UNKNOWN : rest[TYPE_AT];
	entry->name_length = old ? get16(rest + TYPE_AT, vol->order) : rest[NAME_LENGTH_AT];
	entry->name = (const char *)rest + NAME_AT;
	if (entry->name_length == 0 || entry->name_length > FSIMG_NAME_MAX ||
	    dir_entry_size(vol, entry->name_length) > room)
		return "a name has an impossible length";
	if (strnlen(entry->name, entry->name_length + 1) != entry->name_length ||
	    memchr(entry->name, '/', entry->name_length) != NULL)
		return "a name holds a NUL or a slash, or has no end";
	return NULL;
}

static const char *
decode_strictly(
    const struct volume *vol, const uint8_t *chunk, uint64_t at, struct dir_entry *entry)
{
	uint64_t room = vol->dir_chunk_bytes - at;

	if (room < dir_entry_size(vol, 0))
		return "an entry is cut off by the end of its chunk";

	const uint8_t *rest = chunk + at + ino_bytes(vol);

	*entry = (struct dir_entry){.ino = get_unsigned(chunk + at, ino_bytes(vol), vol->order),
	    .reclen = get16(rest + RECLEN_AT, vol->order),
	    .name = ""};
	if (entry->reclen % ALIGNMENT != 0 || entry->reclen > room ||
	    entry->reclen < dir_entry_size(vol, 0))
		return "an entry has an impossible length";
	if (entry->ino == 0)
		return NULL;
	return decode_name(vol, rest, entry->reclen, entry);
}

bool
dir_remnant_decode(const struct volume *vol, const uint8_t *chunk, uint64_t at, uint64_t end,
    struct dir_entry *entry)
{
	return decode_strictly(vol, chunk, at, entry) == NULL && entry->ino < vol->inode_limit &&
	    decode_name(vol, chunk + at + ino_bytes(vol), min_u64(entry->reclen, end - at),
		entry) == NULL &&
	    (entry->type == FSIMG_UNKNOWN || entry->type == FSIMG_WHITEOUT ||
		is_inode_type(entry->type));
}

/* Junk can pass for one entry, so what follows must be an entry too, or the end of the chunk. */
static bool
can_resume_at(const struct volume *vol, const uint8_t *chunk, uint64_t at)
{
	struct dir_entry entry;

	if (decode_strictly(vol, chunk, at, &entry) != NULL || entry.ino == 0 ||
	    entry.ino >= vol->inode_limit)
		return false;
	at += entry.reclen;
	return at == vol->dir_chunk_bytes || decode_strictly(vol, chunk, at, &entry) == NULL;
}

const char *
dir_entry_decode(
    const struct volume *vol, const uint8_t *chunk, uint64_t at, struct dir_entry *entry)
{
	const char *fault = decode_strictly(vol, chunk, at, entry);
	uint64_t next = at + ALIGNMENT;

	if (fault == NULL)
		return NULL;
	while (next < vol->dir_chunk_bytes && !can_resume_at(vol, chunk, next))
		next += ALIGNMENT;
	*entry = (struct dir_entry){.reclen = next - at, .name = ""};
	return fault;
}

void
dir_cursor_open(struct dir_cursor *cursor, struct volume *vol, const struct inode *directory)
{
	cursor->vol = vol;
	cursor->inode = directory;
	cursor->offset = cursor->buffer_start = cursor->buffer_end = 0;
	cursor->end = directory->size;
	cursor->budget_bytes = volume_held_bytes(vol);
}

/* Reads on from the cursor's offset. On failure, `lost_bytes` says how much to skip. */
static bool
refill(struct dir_cursor *cursor, uint64_t *lost_bytes)
{
	struct volume *vol = cursor->vol;
	uint64_t chunk = vol->dir_chunk_bytes, left = cursor->end - cursor->offset;
	uint64_t length = min_u64(sizeof(cursor->buffer), left / chunk * chunk);
	struct fsimg_span span;

	*lost_bytes = left;
	if (length == 0)
		return fail(
		    &cursor->why, FSIMG_DAMAGED, "its size is not a whole number of chunks");
	if (cursor->budget_bytes < length)
		return fail(&cursor->why, FSIMG_DAMAGED, "it is larger than the volume");
	if (!read_limit_allows_directory(vol, cursor->inode->inumber, cursor->offset, length))
		return fail(&cursor->why, FSIMG_DAMAGED,
		    "the directories claim many more blocks than the image has");
	cursor->budget_bytes -= length;
	content_span(
	    vol, cursor->inode, cursor->offset, cursor->offset + length, &span, &cursor->why);
	if (span.kind != FSIMG_SPAN_DATA) {
		content_span(vol, cursor->inode, cursor->offset, cursor->end, &span, &cursor->why);
		*lost_bytes = span.length;
		return span.kind == FSIMG_SPAN_HOLE &&
		    fail(&cursor->why, FSIMG_DAMAGED, "it has a hole");
	}
	length = span.length;
	if (!content_read(
		vol, cursor->inode, cursor->buffer, length, cursor->offset, NULL, &cursor->why)) {
		*lost_bytes = length = chunk;
		if (!content_read(vol, cursor->inode, cursor->buffer, length, cursor->offset, NULL,
			&cursor->why))
			return false;
	}
	cursor->buffer_start = cursor->offset;
	cursor->buffer_end = cursor->offset + length;
	return true;
}

enum dir_event
dir_next(struct dir_cursor *cursor, struct dir_entry *entry)
{
	uint64_t offset = cursor->offset, lost_bytes;
	enum dir_event event = DIR_DAMAGE;

	if (offset >= cursor->end)
		return DIR_END;
	if (offset < cursor->buffer_end || refill(cursor, &lost_bytes)) {
		uint64_t at = offset & (cursor->vol->dir_chunk_bytes - 1);
		const char *fault = dir_entry_decode(
		    cursor->vol, cursor->buffer + (offset - at - cursor->buffer_start), at, entry);

		if (fault == NULL)
			event = DIR_ENTRY;
		else
			error_set(&cursor->why, FSIMG_DAMAGED, "%s", fault);
	} else {
		*entry = (struct dir_entry){.reclen = lost_bytes, .name = ""};
	}
	entry->offset = offset;
	cursor->offset += entry->reclen;
	return event;
}

static bool
fail_with_damage(const struct dir_cursor *cursor, struct fsimg_error *err)
{
	*err = cursor->why;
	return fail_within(err, "directory inode %" PRIu64, cursor->inode->inumber);
}

bool
dir_visit(struct volume *vol, const struct inode *directory, fsimg_dirent_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	enum dir_event event;
	bool ok = true;

	if (!inode_is_directory(directory))
		return fail(err, FSIMG_NOT_DIRECTORY, "not a directory");
	if (directory->size == 0) {
		error_set(err, FSIMG_DAMAGED, "directory inode %" PRIu64 " has no size",
		    directory->inumber);
		return pass_loss(losses, (struct fsimg_loss){.ino = directory->inumber}, err);
	}
	dir_cursor_open(&cursor, vol, directory);
	while (ok && (event = dir_next(&cursor, &entry)) != DIR_END) {
		struct fsimg_loss loss = {
		    .ino = directory->inumber, .offset = entry.offset, .length = entry.reclen};

		if (event == DIR_DAMAGE)
			ok = fail_with_damage(&cursor, err) || pass_loss(losses, loss, err);
		else if (dir_entry_is_child(&entry))
			ok = visit(context,
			    &(struct fsimg_dirent){entry.name, entry.ino, entry.type}, err);
	}
	return ok;
}

bool
dir_lookup(struct volume *vol, const struct inode *directory, const char *name, size_t name_length,
    uint64_t *ino, struct fsimg_error *err)
{
	return dir_lookup_in(
	    vol, directory, (struct fsimg_range){0, directory->size}, name, name_length, ino, err);
}

bool
dir_lookup_in(struct volume *vol, const struct inode *directory, struct fsimg_range part,
    const char *name, size_t name_length, uint64_t *ino, struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	enum dir_event event;
	bool damaged = false;

	if (!inode_is_directory(directory))
		return fail(err, FSIMG_NOT_DIRECTORY, "not a directory");
	dir_cursor_open(&cursor, vol, directory);
	cursor.offset = part.offset;
	cursor.end = part.offset + part.length;
	while ((event = dir_next(&cursor, &entry)) != DIR_END) {
		if (event == DIR_DAMAGE) {
			damaged = !fail_with_damage(&cursor, err);
		} else if (entry.ino != 0 && entry.type != FSIMG_WHITEOUT &&
		    entry.name_length == name_length &&
		    memcmp(entry.name, name, name_length) == 0) {
			*ino = entry.ino;
			return true;
		}
	}
	return !damaged && fail(err, FSIMG_NOT_FOUND, "no such file or directory");
}
