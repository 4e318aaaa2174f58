/* Choosing places as the kernel does. Nothing is taken here: see accounts.h. */
#ifndef FFS_WRITE_ALLOC_H
#define FFS_WRITE_ALLOC_H

#include "ffs/ffs.h"

/* Where a block would best go: after the one before it, or in its inode's group. */
bool ffs_block_preference(struct ffs *fs, const struct inode *owner, int64_t lbn, uint64_t *addr,
    struct fsimg_error *err);

/* Finds `run->count` free fragments in one block, as near after `run->addr` as can be. */
bool ffs_find_run(struct ffs *fs, struct frag_run *run, struct fsimg_error *err);

/* Whether a file could be given exactly this run. */
bool ffs_run_is_free(struct ffs *fs, struct frag_run run, bool *is_free, struct fsimg_error *err);

/* Finds a free inode: for a file in its parent's group, and for a directory by dirpref. */
bool ffs_find_inode(
    struct ffs *fs, uint64_t parent_ino, bool directory, uint64_t *ino, struct fsimg_error *err);

#endif
