/* An FFS volume that was made over another. These are entries of struct identity_ops. */
#ifndef FFS_FORMER_H
#define FFS_FORMER_H

#include "ufs/identity.h"

bool ffs_list_contents(struct volume *vol, range_list *ranges, struct fsimg_error *err);
bool ffs_trace_former(struct volume *vol, struct trace *trace, struct fsimg_error *err);
bool ffs_revive(struct volume *vol, uint64_t id, struct fsimg_error *err);

#endif
