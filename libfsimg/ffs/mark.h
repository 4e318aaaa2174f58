/*
 * How the primary superblock says that a change is half written. To a BSD the volume is not clean.
 * Words before the name of its last mount point tell that from a crash, after which files that were
 * not being written are still whole.
 */
#ifndef FFS_MARK_H
#define FFS_MARK_H

#include "ffs/ffs.h"

#define HALF_WRITTEN "a change to the volume was cut off, so any file may have wrong content"

bool ffs_is_marked(const struct ffs_super *sb);

/* For a volume that has just been opened. One with the mark gets a note, and is `outdated`. */
void ffs_notice_mark(struct ffs *fs);

bool ffs_make_mark(
    struct volume *vol, struct device *before, struct mark *mark, struct fsimg_error *err);

#endif
