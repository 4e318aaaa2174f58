/* Structures of one system on a volume that is taken for that of another. */
#ifndef FFS_FOREIGN_H
#define FFS_FOREIGN_H

#include "ufs/volume.h"

/* Fails if the volume has any, since a change would leave them wrong or destroy them. */
bool ffs_has_nothing_foreign(const struct volume *vol, struct fsimg_error *err);

void ffs_warn_of_foreign(struct volume *vol);

#endif
