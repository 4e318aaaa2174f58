/* FreeBSD's recovery block: five words just below the UFS2 superblock that lead to its backups. */
#ifndef FFS_RECOVERY_BLOCK_H
#define FFS_RECOVERY_BLOCK_H

#include "ffs/ffs.h"

/* Does nothing unless the volume has check hashes, which came later. */
bool ffs_recovery_block_write(const struct ffs *fs, struct fsimg_error *err);

/* Brings it up to date if the volume has one, with check hashes or without. */
bool ffs_recovery_block_refresh(const struct ffs *fs, struct fsimg_error *err);

#endif
