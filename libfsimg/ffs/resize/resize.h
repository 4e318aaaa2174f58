/* Growing and shrinking an FFS volume, as in ufs/format.h. All of it is one step. */
#ifndef FFS_RESIZE_RESIZE_H
#define FFS_RESIZE_RESIZE_H

#include "ffs/ffs.h"

bool ffs_size_limits(struct volume *vol, struct size_limits *limits, struct fsimg_error *err);
bool ffs_resize_volume(
    struct volume *vol, uint64_t size_bytes, struct mover *mover, struct fsimg_error *err);

#endif
