/*
 * Making a past state the present one. Its blocks are still in the log, so only the inode map has
 * to change, and the segments that hold them are taken into use again.
 */
#ifndef LFS_HISTORY_ROLL_BACK_H
#define LFS_HISTORY_ROLL_BACK_H

#include "ufs/volume.h"

/* As `roll_back` in struct format. `vol` is at its checkpoint, and not yet ready for changes. */
bool lfs_roll_back(struct volume *vol, struct volume *past, struct fsimg_error *err);

#endif
