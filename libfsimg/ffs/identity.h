/* Testing an FFS superblock against the groups and the root. */
#ifndef FFS_IDENTITY_H
#define FFS_IDENTITY_H

#include "ffs/ffs.h"
#include "ufs/identity.h"

/* The root and one group. All the rules of thumb together count for less than either. */
#define ROOT_POINTS 64
#define GROUP_POINTS 32

extern const struct identity_ops ffs_identity_ops;

/* How well the disk bears out a copy that has no fault. */
unsigned ffs_super_score(struct device *dev, const struct ffs_super_copy *copy);

/* Whether such a copy belongs to a volume that starts at another byte. */
bool ffs_super_is_displaced(struct device *dev, const struct ffs_super_copy *copy);

/* Only for a volume of that format: an entry of its table. */
bool ffs_is_writable(const struct volume *vol, struct fsimg_error *err);

#endif
