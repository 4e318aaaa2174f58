/*
 * Rebuilding the inode map from the log. An entry of the old map stands if it can be read and
 * leads to its inode. For the rest, the newest logged copy of the highest generation counts,
 * together with any data that was logged after it.
 */
#ifndef LFS_RECOVER_REBUILD_H
#define LFS_RECOVER_REBUILD_H

#include "base/bitmap.h"
#include "lfs/log/index.h"
#include "lfs/log/replay.h"

#define INVENTED_PERMISSIONS 0700 /* of an inode made up for data that has lost its own */

/* What is known of how a volume was rebuilt. */
struct lfs_rebuild {
	struct log_index index;
	struct bitmap settled;  /* the old map's entry stands */
	struct bitmap outgrown; /* a newer copy of the inode has been lost */
	struct bitmap invented; /* no copy is left, and the inode was made up for its data */
	struct replay_doubts replayed;
	struct map fuller; /* inode number -> where its last copy with content lies */
	uint64_t
	    tail_serial; /* the partials past this one were never part of a checkpoint in use */
	bool is_damaged; /* a check has said so */
	bool used_log;   /* some entry did not stand */
	uint64_t break_serial;  /* the newest partial after which some of the log is lost; else 0 */
	uint64_t deleted_files; /* unreachable ones that were taken to be deleted */
};

/*
 * Stages a whole new Ifile, with what is left of the old segment table, moves the head in `fs->sb`
 * to the newest state, and replays the log past it. Nothing may be staged yet, and the old Ifile
 * need not be open. Files of which only an older copy or only the data is left are reported as
 * losses. To make the result last, go on with lfs_begin_changes and lfs_recount.
 */
bool lfs_rebuild_ifile(struct lfs *fs, const struct fsimg_losses *losses, struct fsimg_error *err);

/*
 * The same for a reader, which is also kept from blocks that have been overwritten or wiped, and
 * finds unreachable files in /lost+found. `keep_deleted` is as in struct fsimg_salvage_options.
 */
bool lfs_salvage(
    struct lfs *fs, bool keep_deleted, const struct fsimg_losses *losses, struct fsimg_error *err);

/* Releases `fs->rebuild`. */
void lfs_rebuild_free(struct lfs *fs);

/* The rest is shared by the files that do the work. */

/* Stages the Ifile, and moves the head. */
bool rebuild_inode_map(struct lfs *fs, struct fsimg_error *err);

/*
 * Gives files the data that was logged after their inodes, up to the head: these, or all unsettled.
 */
bool adopt_late_data(struct lfs *fs, const struct bitmap *only, struct fsimg_error *err);

/* Notes a copy of an inode in `fuller`, if it has content. Call it in the order of writing. */
bool note_fuller_copy(
    struct map *fuller, const struct inode *inode, uint64_t addr, struct fsimg_error *err);

/*
 * A file that is written anew is empty for a moment, and that copy may be the last one left. Names
 * the empty files that may be such, and gives each its earlier content where that is still whole.
 */
bool refill_empty_files(struct lfs *fs, struct fsimg_error *err);

/* For data whose inode is lost. It starts empty. */
static inline struct inode
invented_inode(uint64_t ino, uint64_t generation, bool is_directory, int64_t time)
{
	return (struct inode){.inumber = ino,
	    .gen = generation,
	    .nlink = 1,
	    .mode =
		inode_mode(is_directory ? FSIMG_DIRECTORY : FSIMG_REGULAR, INVENTED_PERMISSIONS),
	    .atime = time,
	    .mtime = time,
	    .ctime = time};
}

#endif
