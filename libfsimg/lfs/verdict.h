/*
 * What the log says of a block: a summary must list it for this file, and the data checksum of its
 * partial segment must be right. Only the segment that holds the block is read.
 */
#ifndef LFS_VERDICT_H
#define LFS_VERDICT_H

#include "lfs/lfs.h"

/* The `judge` of ufs/format.h. */
bool lfs_judge(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err);

#endif
