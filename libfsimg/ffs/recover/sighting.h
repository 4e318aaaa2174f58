/* Recognising a volume anywhere on a disk, from any one of its superblocks. */
#ifndef FFS_RECOVER_SIGHTING_H
#define FFS_RECOVER_SIGHTING_H

#include "ffs/ffs.h"

/* These are the `primary` and the `sight` of the format's table. */
struct primary ffs_primary(struct device *dev);
bool ffs_sight(struct device *image, const uint8_t *raw, uint64_t at, struct sighting *found);

size_t ffs_find_super(const uint8_t *bytes, size_t from, size_t end);

#endif
