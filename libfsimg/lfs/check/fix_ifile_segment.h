/* What the loss of the Ifile's inode leaves behind, once the Ifile has been rebuilt. */
#ifndef LFS_CHECK_FIX_IFILE_SEGMENT_H
#define LFS_CHECK_FIX_IFILE_SEGMENT_H

#include "lfs/lfs.h"

/*
 * The inode block at `addr` held the lost inode, so its partial segment has a wrong data checksum,
 * at which NetBSD's cleaner gives up on the segment. If nothing else is wrong there, this moves the
 * live data to clean segments and checkpoints. Any other wrong checksum stays, for verify to
 * report. The volume has passed a check, and must be opened afresh afterwards.
 */
bool lfs_leave_ifile_segment(struct lfs *fs, uint64_t addr, struct fsimg_error *err);

#endif
