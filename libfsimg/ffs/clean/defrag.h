/* Defragmenting FFS. Inodes stay where they are, so a file's home is its inode's group. */
#ifndef FFS_CLEAN_DEFRAG_H
#define FFS_CLEAN_DEFRAG_H

#include "ffs/ffs.h"
#include "ufs/placement.h"

/* The volume is ready for changes, here and below. Moves each file that would gain by it. */
bool ffs_defragment(struct ffs *fs, struct mover *mover, struct fsimg_error *err);

/*
 * On a copy that nobody sees until it is done: frees every file's blocks, and places them afresh
 * in tree order, reading them from the `original`.
 */
bool ffs_lay_out(
    struct ffs *fs, struct volume *original, struct mover *mover, struct fsimg_error *err);

#endif
