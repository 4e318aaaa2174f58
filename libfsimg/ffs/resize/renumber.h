/* Giving inodes new numbers. `numbers` leads from each old one to the new. */
#ifndef FFS_RESIZE_RENUMBER_H
#define FFS_RESIZE_RENUMBER_H

#include "ffs/ffs.h"

/* Takes a slot for an inode whose group is gone, and sets its number. The caller stages it. */
bool ffs_renumber(
    struct ffs *fs, struct inode *inode, struct map *numbers, struct fsimg_error *err);

/* Rewrites the entries of these directories, given by their old numbers, and tells the mover. */
bool ffs_follow_numbers(struct volume *vol, const ino_list *directories, const struct map *numbers,
    struct mover *mover, struct fsimg_error *err);

#endif
