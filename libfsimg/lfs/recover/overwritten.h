/*
 * A log has data right behind its superblock, and the inodes elsewhere. So whatever overwrites the
 * volume's start can leave files that seem whole. On FFS it would take the root first.
 */
#ifndef LFS_RECOVER_OVERWRITTEN_H
#define LFS_RECOVER_OVERWRITTEN_H

#include "lfs/lfs.h"

/* Fails if the primary superblock and the log's first summary are both gone. */
bool lfs_start_is_intact(struct lfs *fs, struct fsimg_error *err);

#endif
