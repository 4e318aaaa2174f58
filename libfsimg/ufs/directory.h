/* Reading directories, and the encoding of their entries. */
#ifndef UFS_DIRECTORY_H
#define UFS_DIRECTORY_H

#include "ufs/volume.h"

#define MAX_CHUNK_BYTES 1024
#define WHITEOUT_INO 1

struct dir_entry {
	uint64_t offset; /* in the directory */
	uint64_t reclen;
	uint64_t ino; /* 0: unused, and then without a name */
	enum fsimg_type type;
	size_t name_length;
	const char *name; /* ended by NUL */
};

/* The least room that an entry takes. */
uint64_t dir_entry_size(const struct volume *vol, size_t name_length);

/* What is left of its record for another entry. */
static inline uint64_t
dir_entry_room(const struct volume *vol, const struct dir_entry *entry)
{
	return entry->reclen - (entry->ino == 0 ? 0 : dir_entry_size(vol, entry->name_length));
}

/* Writes the header, the name and its padding. */
void dir_entry_encode(const struct volume *vol, const struct dir_entry *entry, uint8_t *raw);

static inline bool
is_dot_name(const char *name)
{
	return name[0] == '.' && (name[1] == '\0' || (name[1] == '.' && name[2] == '\0'));
}

/* An entry that gives a file a name: in use, no whiteout, and neither "." nor "..". */
static inline bool
dir_entry_is_child(const struct dir_entry *entry)
{
	return entry->ino != 0 && entry->type != FSIMG_WHITEOUT && !is_dot_name(entry->name);
}

/*
 * Decodes the entry at byte `at` of a chunk, and returns NULL. If there is none, returns what is
 * wrong, and sets `reclen` to the distance to the next good entry or to the chunk's end.
 * Leaves `offset` to the caller.
 */
const char *dir_entry_decode(
    const struct volume *vol, const uint8_t *chunk, uint64_t at, struct dir_entry *entry);

/*
 * Whether a name starts at byte `at` of a chunk and ends by `end`, as a removal leaves it. Its
 * inode number may have been cleared.
 */
bool dir_remnant_decode(const struct volume *vol, const uint8_t *chunk, uint64_t at, uint64_t end,
    struct dir_entry *entry);

enum dir_event {
	DIR_END,
	DIR_ENTRY, /* perhaps an unused one */
	/* `reclen` bytes from `offset` are lost, and the cursor's `why` has the cause. */
	DIR_DAMAGE,
};

/* Steps through a directory, resuming after damage. It holds nothing to release. */
struct dir_cursor {
	struct volume *vol;
	const struct inode *inode;
	uint64_t offset;
	uint64_t end;
	uint64_t budget_bytes;
	uint64_t buffer_start, buffer_end;
	struct fsimg_error why;
	uint8_t buffer[8 * MAX_CHUNK_BYTES];
};

void dir_cursor_open(struct dir_cursor *cursor, struct volume *vol, const struct inode *directory);

/* The entry's name is valid until the next call. */
enum dir_event dir_next(struct dir_cursor *cursor, struct dir_entry *entry);

/* As fsimg_readdir. */
bool dir_visit(struct volume *vol, const struct inode *directory, fsimg_dirent_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err);

/* FSIMG_NOT_FOUND only if the whole directory could be read. Whiteouts are not found. */
bool dir_lookup(struct volume *vol, const struct inode *directory, const char *name,
    size_t name_length, uint64_t *ino, struct fsimg_error *err);

/* The same in a part of the directory, which starts with a chunk. */
bool dir_lookup_in(struct volume *vol, const struct inode *directory, struct fsimg_range part,
    const char *name, size_t name_length, uint64_t *ino, struct fsimg_error *err);

#endif
