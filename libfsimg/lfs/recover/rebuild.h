/*
 * Rebuilding the inode map from the log. An entry of the old map stands if it can be read and
 * leads to its inode. For the rest, the newest logged copy of the highest generation counts,
 * together with any data that was logged after it.
 */
#ifndef LFS_RECOVER_REBUILD_H
#define LFS_RECOVER_REBUILD_H

#include "base/bitmap.h"
#include "lfs/log/index.h"

#define INVENTED_PERMISSIONS 0700 /* of an inode made up for data that has lost its own */

/* What is known of how a volume was rebuilt. */
struct lfs_rebuild {
	struct log_index index;
	struct bitmap settled;  /* the old map's entry stands */
	struct bitmap outgrown; /* a newer copy of the inode has been lost */
	struct bitmap invented; /* no copy is left, and the inode was made up for its data */
	bool used_log;          /* some entry did not stand */
	uint64_t break_serial;  /* the newest partial after which some of the log is lost; else 0 */
	uint64_t deleted_files; /* unreachable ones that were taken to be deleted */
};

/*
 * Stages a whole new Ifile, in which every segment is clean, moves the head in `fs->sb` to the
 * newest state, and replays the log past it. Nothing may be staged yet, and the old Ifile need not
 * be open. Files of which only an older copy or only the data is left are reported as losses.
 * To make the result last, go on with lfs_begin_changes and lfs_recount.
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

/* Gives files the data that was logged after their inodes, up to the head. */
bool adopt_late_data(struct lfs *fs, struct fsimg_error *err);

/* Sets a bit in one of the sets above, which grow as needed. */
bool mark_inode(struct bitmap *set, uint64_t ino, struct fsimg_error *err);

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
