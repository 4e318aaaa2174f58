/* An LFS volume that was made over another. These are entries of struct identity_ops. */
#ifndef LFS_FORMER_H
#define LFS_FORMER_H

#include "ufs/identity.h"

bool lfs_list_contents(struct volume *vol, range_list *ranges, struct fsimg_error *err);
bool lfs_trace_former(struct volume *vol, struct trace *trace, struct fsimg_error *err);
bool lfs_revive(struct volume *vol, uint64_t id, struct fsimg_error *err);
bool lfs_revive_inferred(struct volume *vol, struct fsimg_error *err);

#endif
