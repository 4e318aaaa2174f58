/* Where things go at another size. Groups keep their shape; only their number changes. */
#ifndef FFS_RESIZE_PLAN_H
#define FFS_RESIZE_PLAN_H

#include "ffs/ffs.h"

struct resize_plan {
	struct ffs_super sb; /* with the new size, and the new place of the summary area */

	/* WAPBL is written by disk address, so it is never moved: it is removed and made anew. */
	bool removes_journal;
	struct frag_run journal; /* the new one; empty if there is none */

	uint64_t used_frags; /* by files, afterwards */
};

/* The largest size within `frags` whose last group is long enough; it may be 0. */
uint64_t ffs_fitting_size(const struct ffs_super *sb, uint64_t frags);

/* For such a size. Returns what has no place in it, or NULL. */
const char *ffs_plan_resize(const struct ffs *fs, uint64_t size, struct resize_plan *plan);

#endif
