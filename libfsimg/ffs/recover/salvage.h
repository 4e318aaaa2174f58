/* Reading what is left of a wrecked FFS volume. */
#ifndef FFS_RECOVER_SALVAGE_H
#define FFS_RECOVER_SALVAGE_H

#include "ffs/ffs.h"

/*
 * Works out the geometry when every superblock is gone, well enough to read files and no more.
 * FSIMG_NOT_A_VOLUME unless some directory's inode and first block are both left.
 */
struct ffs *ffs_infer(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err);

/* Repairs it in memory, for reading. */
bool ffs_salvage(struct ffs *fs, const struct fsimg_losses *losses, struct fsimg_error *err);

#endif
