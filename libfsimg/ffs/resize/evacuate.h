/* Moving files out of the way of a resize. */
#ifndef FFS_RESIZE_EVACUATE_H
#define FFS_RESIZE_EVACUATE_H

#include "ffs/ffs.h"

enum { ZONE_TAIL, ZONE_SUMMARY, ZONE_JOURNAL, ZONE_COUNT };

struct zones {
	struct frag_run runs[ZONE_COUNT]; /* each is marked in use, or is past the new end */
	uint64_t owned_frags;             /* how much of them files own; UINT64_MAX if not known */
};

/*
 * Moves all blocks out of the zones, and all inodes out of the groups that are gone. `fs->sb` has
 * the new size, and `fs->vol` still reaches as far as the old.
 */
bool ffs_evacuate(
    struct ffs *fs, const struct zones *zones, struct mover *mover, struct fsimg_error *err);

#endif
