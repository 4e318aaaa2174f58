/* Finding the head of the log when no superblock can be trusted to say where it is. */
#ifndef LFS_LOG_HEAD_H
#define LFS_LOG_HEAD_H

#include "lfs/log/index.h"

/* Makes `fs->sb` describe the log as it was when the partial at `addr` had been written. */
bool head_move_past(struct lfs *fs, uint64_t addr, struct fsimg_error *err);

/*
 * Opens the newest checkpoint in the log that has a readable Ifile, or else the superblock's own.
 * The volume is left `outdated` if the log shows later work that this cannot lead to.
 */
bool open_newest_checkpoint(struct lfs *fs, struct fsimg_error *err);

#endif
