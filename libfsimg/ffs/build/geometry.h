/* The geometry of a new FFS volume. */
#ifndef FFS_BUILD_GEOMETRY_H
#define FFS_BUILD_GEOMETRY_H

#include "build/target.h"
#include "ffs/ffs.h"

/* What a volume with no size keeps for its first writes. */
uint64_t ffs_spare_bytes(const struct build_plan *plan);

static inline bool
plan_is_tight(const struct build_plan *plan)
{
	return plan->size_bytes == 0 && plan->options.tight;
}

bool ffs_check_plan(const struct build_plan *plan, struct fsimg_error *err);

/*
 * False if the plan's size is too small. With no size there is one group, and room to sum up more.
 */
bool ffs_plan_geometry(struct ffs *fs, const struct build_plan *plan);

/* Sets the size in fragments, and all that follows from it. */
void ffs_resize(struct ffs *fs, uint64_t size);

/* The most groups that the volume can grow to, and the end of the room for their summaries. */
uint64_t ffs_most_groups(const struct ffs *fs, const struct build_plan *plan);
uint64_t ffs_summary_end(const struct ffs *fs, const struct build_plan *plan);

/* How many inodes must be left free when `used` are taken. */
uint64_t ffs_spare_inodes(const struct build_plan *plan, uint64_t used);

#endif
