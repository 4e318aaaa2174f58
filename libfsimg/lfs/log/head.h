/* Finding the head of the log when no superblock can be trusted to say where it is. */
#ifndef LFS_LOG_HEAD_H
#define LFS_LOG_HEAD_H

#include "lfs/log/index.h"

/* Makes `fs->sb` describe the log as it was when this partial had been written. */
bool head_move_past(struct lfs *fs, const struct indexed_partial *partial, struct fsimg_error *err);

/* Whether what followed `by_serial[position]` is missing, though its place was not reused. */
bool log_breaks_after(const struct log_index *index, const struct lfs *fs, size_t position);

/*
 * Opens the newest checkpoint in the log that has a readable Ifile, or else the superblock's own.
 * The volume is left `outdated` if the log shows later work that this cannot lead to.
 */
bool open_newest_checkpoint(struct lfs *fs, struct fsimg_error *err);

#endif
