/* Testing an LFS superblock against the log. */
#ifndef LFS_IDENTITY_H
#define LFS_IDENTITY_H

#include "lfs/lfs.h"
#include "ufs/identity.h"

extern const struct identity_ops lfs_identity_ops;

/* Whether the log of a volume with this geometry is in place, if it starts where `dev` does. */
bool lfs_log_is_in_place(struct device *dev, const struct lfs *fs);

/* The same, but only a summary with the ident of `fs` counts. */
bool lfs_log_bears_ident(struct device *dev, const struct lfs *fs);

uint64_t segments_within(const struct device *dev, const struct lfs *fs);

static inline uint64_t
log_start_offset(const struct lfs *fs, uint64_t segment)
{
	return addr_offset(&fs->vol, segment_log_start(fs, segment));
}

/* Whether that byte starts a summary, of any volume. Its checksum is not tested. */
bool peek_summary(struct device *dev, const struct lfs *fs, uint64_t at, struct summary *summary);

#endif
