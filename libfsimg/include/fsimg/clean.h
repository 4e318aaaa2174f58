/* Freeing LFS segments, and defragmenting either format. */
#ifndef FSIMG_CLEAN_H
#define FSIMG_CLEAN_H

#include <fsimg/change.h>
#include <fsimg/file.h>

/* Which segments go first. */
enum fsimg_clean_policy {
	FSIMG_COST_BENEFIT, /* those with most to gain that have been quiet longest */
	FSIMG_GREEDY,       /* the emptiest */
};

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_clean_options {
	size_t size; /* sizeof(struct fsimg_clean_options) */

	/* Lay each file out in one run, in tree order. Only this applies to FFS. */
	bool defragment;

	/*
	 * Without `defragment`: stop once so many segments are clean; with 0, free all that can be.
	 */
	uint64_t clean_segments;
	enum fsimg_clean_policy policy;

	bool zero; /* then wipe dead data */

	/*
	 * Moving LFS data gives it a new checksum, so a step that would hide a wrong one fails with
	 * FSIMG_DAMAGED. `force` tests them all first, and then vacates each segment that has a
	 * wrong one. Either way `suspects`, or else the listener, hears of each file that may be
	 * damaged.
	 */
	bool force;
	const struct fsimg_losses *suspects;
};

/*
 * Rolls forward, refuses a damaged volume with FSIMG_DAMAGED, and then moves blocks in steps,
 * committing each. Inode numbers, generations, times and content stay as they are. After a failure
 * or an interruption the steps so far stand, and another call goes on from there. `moved_bytes`,
 * which may be NULL, is set either way.
 */
FSIMG_API bool fsimg_clean(struct fsimg_change *change, const struct fsimg_clean_options *options,
    uint64_t *moved_bytes, struct fsimg_error *err);

#endif
