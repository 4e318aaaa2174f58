/*
 * Every file that the log has known, with the names that it had. A past file is one generation of
 * one inode number. A directory entry gives only the number, so it names a past file only if that
 * is known to have held the number while the entry's block was being written.
 */
#ifndef LFS_HISTORY_INODE_HISTORY_H
#define LFS_HISTORY_INODE_HISTORY_H

#include "lfs/history/past.h"

#define NO_PAST_FILE UINT32_MAX
#define NO_NAME UINT32_MAX

struct past_file {
	uint64_t first_serial, last_serial; /* it is known to have had links throughout */
	uint64_t addr;                      /* with `slot`, its last copy that had links */
	uint32_t ino, gen;
	uint32_t older;     /* the past file that was found before it with the same number */
	uint32_t last_name; /* of those that were kept */
	uint16_t slot;
	uint16_t most_links, links_now;
	uint8_t type;
};

struct past_name {
	uint32_t past_file, parent;
	size_t text_at;
	bool is_present;
};

struct inode_history {
	struct volume *present;
	struct lfs_past *past;
	size_t partial_count; /* of `by_serial`, up to the present */

	VECTOR(struct past_file) all;
	struct map newest; /* inode number -> past file */

	/* Only for directories, and for files that have lost a name. */
	VECTOR(struct past_name) names;
	VECTOR(char) texts;
	struct map name_numbers; /* a hash of past file, parent and text -> name */

	/* Data of deleted files past their direct blocks, by inode number and generation. */
	VECTOR(const struct log_run *) far_runs;
};

/* Release them with lives_free, after a failure too. */
bool inode_history_gather(
    struct inode_history *history, struct volume *present, struct fsimg_error *err);
bool inode_history_name(struct inode_history *history, struct fsimg_error *err);
bool inode_history_list_far_runs(struct inode_history *history, struct fsimg_error *err);
void inode_history_free(struct inode_history *history);

/* NO_LIFE if there is none. */
uint32_t past_file_find(const struct inode_history *history, uint64_t ino, uint64_t gen);

/* The first of the past files with this number; `older` leads to the rest. */
static inline uint32_t
past_file_newest(const struct inode_history *history, uint64_t ino)
{
	const struct map_entry *entry = map_find(&history->newest, ino);

	return entry == NULL ? NO_PAST_FILE : (uint32_t)entry->number;
}

static inline bool
past_file_has_lost_a_name(const struct past_file *past_file)
{
	return past_file->links_now == 0 ||
	    (past_file->type != FSIMG_DIRECTORY && past_file->most_links > past_file->links_now);
}

/* Turns `past` to a deleted file's last version, until the next call. */
bool past_file_revive(struct inode_history *history, const struct past_file *past_file,
    struct inode *inode, struct fsimg_error *err);

/* As fsimg_deleted_files. */
bool lfs_deleted_files(
    struct volume *present, deleted_visitor *visit, void *context, struct fsimg_error *err);

#endif
