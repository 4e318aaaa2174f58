/* Working out an LFS volume's geometry from its summaries, when every superblock is gone. */
#ifndef LFS_RECOVER_INFER_H
#define LFS_RECOVER_INFER_H

#include "lfs/lfs.h"

/* A volume with no Ifile, marked `outdated`; FSIMG_NOT_A_VOLUME if there is no log of version 2. */
struct lfs *lfs_infer(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
