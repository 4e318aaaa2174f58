/* The versions of one path. */
#ifndef LFS_HISTORY_VERSIONS_H
#define LFS_HISTORY_VERSIONS_H

#include "ufs/compare.h"

/* The visitor fills in `version->file` from `file`. */
typedef bool version_visitor(void *context, struct fsimg_path_version *version,
    struct file_state file, struct fsimg_error *err);

/* As fsimg_path_history. */
bool lfs_path_history(struct volume *present, const char *path, version_visitor *visit,
    void *context, struct fsimg_error *err);

#endif
