/* Resizing LFS: segments come and go at the end, and the inode map shifts behind their table. */
#ifndef LFS_RESIZE_RESIZE_H
#define LFS_RESIZE_RESIZE_H

#include "lfs/lfs.h"

/* These two are in the format's table. */
bool lfs_size_limits(struct volume *vol, struct size_limits *limits, struct fsimg_error *err);
bool lfs_resize(
    struct volume *vol, uint64_t size_bytes, struct mover *mover, struct fsimg_error *err);

/* The rest is shared by the files here. */

/* The superblock for that size, with only those of its backups that still fit. */
struct lfs_super resized_super(const struct lfs *fs, uint64_t size_bytes);

/* In committed steps, leaves nothing in the segments past those of `sb`, not even the head. */
bool vacate_end(
    struct lfs *fs, const struct lfs_super *sb, struct mover *mover, struct fsimg_error *err);

#endif
