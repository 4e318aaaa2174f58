/*
 * Which files have something in each segment. It is made from the inodes, not the summaries, so a
 * bad summary cannot hide a live block. It may list what has since moved away, never too little.
 */
#ifndef LFS_CLEAN_SEGMENT_OWNERS_H
#define LFS_CLEAN_SEGMENT_OWNERS_H

#include "lfs/lfs.h"

/* The file's inode, or blocks that lie in this range or above it, may be in the segment. */
struct segment_owner {
	uint64_t ino;
	uint64_t start_lbn, end_lbn;
};

typedef VECTOR(struct segment_owner) owner_list;

struct segment_owners {
	struct lfs *fs;
	struct map lists; /* segment -> owner_list */
};

bool segment_owners_load(struct segment_owners *owners, struct lfs *fs, struct fsimg_error *err);
void segment_owners_free(struct segment_owners *owners);

/* `block` is NULL for the inode itself. */
bool segment_owners_add(struct segment_owners *owners, uint64_t ino, const struct block *block,
    uint64_t addr, struct fsimg_error *err);

/* NULL if there are none. */
const owner_list *segment_owners_of(const struct segment_owners *owners, uint64_t segment);
void segment_owners_forget(struct segment_owners *owners, uint64_t segment);

#endif
