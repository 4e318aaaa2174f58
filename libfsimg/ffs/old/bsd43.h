/* The systems from before 4.4BSD: 4.2BSD, 4.3BSD, SunOS and NeXTSTEP. */
#ifndef FFS_OLD_BSD43_H
#define FFS_OLD_BSD43_H

#include "ffs/ffs.h"

/* Whether the maps of a group are at the fixed places that 4.2BSD gave them. */
bool has_fixed_groups(struct device *dev, const struct ffs_super_copy *copy);

/* For the table of dialects. */
void bsd43_translate_super(struct ffs_super_copy *copy);
void bsd43_translate_inode(const struct ffs *fs, const uint8_t *raw, struct inode *inode);
void nextstep_translate_super(struct ffs_super_copy *copy);

#endif
