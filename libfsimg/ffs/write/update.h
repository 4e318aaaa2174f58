/* Changing an FFS volume in place, through ufs/stage.h. */
#ifndef FFS_WRITE_UPDATE_H
#define FFS_WRITE_UPDATE_H

#include "ffs/quota.h"

enum ffs_purpose {
	FFS_EDIT,    /* refuses snapshots, and a journal that has not been replayed */
	FFS_RECOVER, /* only warns of snapshots */
	FFS_REPAIR,  /* also frees in damaged groups, and leaves quota usage to the check */
};

struct ffs_update {
	enum ffs_purpose purpose;
	struct ffs_counts *counts; /* of each group; `cstotal` is always their sum */
	uint8_t *streaks;          /* of each group: new directories, less new files */
	struct map groups;         /* index -> struct open_group */
	struct quota_usage usage_changes[QUOTA_KINDS];
	uint64_t steered_ino, steered_addr;
	bool defers_summary; /* while that area has no place */
};

/* Sets the volume's write_ops. The summary area is believed, except where a group is opened. */
bool ffs_begin_changes(struct ffs *fs, enum ffs_purpose purpose, struct fsimg_error *err);
void ffs_update_free(struct ffs_update *update);

/*
 * From here on, each block of this file that is put moves to the first free place at or after
 * `addr`, a block's start. One file is steered at a time; inode 0 stands for none.
 */
void ffs_steer(struct ffs *fs, uint64_t ino, uint64_t addr);

/* Writes `fs->sb` as the primary superblock, dated now. */
bool ffs_primary_write(struct ffs *fs, struct fsimg_error *err);

/* Writes it as every backup. */
bool ffs_backups_write(const struct ffs *fs, struct fsimg_error *err);

/* Makes bytes of the volume zeros, and writes only where they are not yet. */
bool ffs_clear(const struct ffs *fs, uint64_t length, uint64_t offset, struct fsimg_error *err);

#endif
