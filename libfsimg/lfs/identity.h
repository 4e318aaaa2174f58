/* Testing an LFS superblock against the log. */
#ifndef LFS_IDENTITY_H
#define LFS_IDENTITY_H

#include "lfs/lfs.h"
#include "ufs/identity.h"

extern const struct identity_ops lfs_identity_ops;

/* Whether the log of a volume with this geometry is in place, if it starts where `dev` does. */
bool lfs_log_is_in_place(struct device *dev, const struct lfs *fs);

/* The same, but only a summary with the ident of `fs` counts. */
bool lfs_log_bears_ident(struct device *dev, const struct lfs *fs);

#endif
