/* The versions of one path. */
#ifndef LFS_HISTORY_VERSIONS_H
#define LFS_HISTORY_VERSIONS_H

#include "ufs/format.h"

/* As fsimg_path_history. */
bool lfs_path_history(struct volume *present, const char *path, version_visitor *visit,
    void *context, struct fsimg_error *err);

#endif
