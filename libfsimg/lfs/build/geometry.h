/* The geometry of a new LFS volume. */
#ifndef LFS_BUILD_GEOMETRY_H
#define LFS_BUILD_GEOMETRY_H

#include "build/target.h"
#include "lfs/lfs.h"

bool lfs_check_plan(const struct build_plan *plan, struct fsimg_error *err);

/*
 * With a size, the geometry is that of newfs_lfs, and false means that it is too small. Without,
 * the volume is as large as its format allows, until lfs_fit cuts it down.
 */
bool lfs_plan_geometry(struct lfs *fs, const struct build_plan *plan);

/* Gives a volume with no size the fewest segments that leave it room beyond `used_segments`. */
bool lfs_fit(
    struct lfs *fs, const struct build_plan *plan, uint64_t used_segments, struct fsimg_error *err);

/* Warns of segments too small for the kernel's cleaner. The volume has enough of them. */
void lfs_warn_of_geometry(const struct lfs *fs, const struct build_plan *plan);

/* The Ifile has room for every node of the plan's tree, and for a free list. */
uint64_t new_ifile_blocks(const struct lfs *fs, const struct build_plan *plan);

/* Whether the sealed tree is certain to fit in the plan's size. */
bool lfs_would_fit(const struct build_plan *plan);

/* What a volume with no more segments to give fails with. */
bool lfs_fail_outgrown(const struct build_plan *plan, struct fsimg_error *err);

/* The rest also serves for resizing. */

/* How many segments a volume of this size has, and the least size that has so many. */
uint64_t lfs_segments_in(const struct lfs_super *sb, uint64_t size_bytes);
uint64_t lfs_bytes_for(const struct lfs_super *sb, uint64_t segments);

uint64_t lfs_most_fragments(const struct lfs *fs);
uint64_t lfs_usual_minfreeseg(uint64_t segments);
uint64_t lfs_usual_resvseg(uint64_t minfreeseg);

/* What a fitted volume keeps free for a kernel's first writes. */
uint64_t lfs_spare_bytes(const struct lfs *fs, uint64_t used_segments);

#endif
