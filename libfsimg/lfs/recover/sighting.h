/* Recognising a volume anywhere on a disk, from any one of its superblocks. */
#ifndef LFS_RECOVER_SIGHTING_H
#define LFS_RECOVER_SIGHTING_H

#include "lfs/lfs.h"

/* These are the `primary` and the `sight` of the format's table. */
struct primary lfs_primary(struct device *dev);
bool lfs_sight(struct device *image, const uint8_t *raw, uint64_t at, struct sighting *found);

#endif
