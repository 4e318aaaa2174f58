/* FFS keeps no checksum of data. Its layout, and the check hash of an inode, can still object. */
#ifndef FFS_VERDICT_H
#define FFS_VERDICT_H

#include "ffs/ffs.h"

/* The `judge` of ufs/format.h. */
bool ffs_judge(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err);

#endif
