/* Erasing what no file owns on FFS. Only dead bytes change, so each write may stand alone. */
#ifndef FFS_CLEAN_WIPE_H
#define FFS_CLEAN_WIPE_H

#include "ffs/ffs.h"

/* Zeroes the free fragments, and the parts of each group that were never written. */
bool ffs_wipe(struct ffs *fs, struct mover *mover, struct fsimg_error *err);

/* These two are in the format's table. */
bool ffs_trim(struct clean_job *job, struct fsimg_error *err);
bool ffs_stamp(struct volume *vol, const struct mover *mover, struct fsimg_error *err);

#endif
