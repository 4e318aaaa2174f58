/* What is left of the files that were deleted from an FFS volume. */
#ifndef FFS_HISTORY_DELETED_H
#define FFS_HISTORY_DELETED_H

#include "ufs/format.h"

/* As fsimg_deleted_files. */
bool ffs_deleted_files(
    struct volume *present, deleted_visitor *visit, void *context, struct fsimg_error *err);

#endif
