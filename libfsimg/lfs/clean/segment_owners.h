/*
 * Which files have something in each segment. It is made from the inodes, not the summaries, so a
 * bad summary cannot hide a live block. It may list what has since moved away, never too little.
 */
#ifndef LFS_CLEAN_SEGMENT_OWNERS_H
#define LFS_CLEAN_SEGMENT_OWNERS_H

#include "lfs/lfs.h"

/* The file's inode, or blocks that lie in this range or above it, may be in the segment. */
struct resident {
	uint64_t ino;
	uint64_t start_lbn, end_lbn;
};

typedef VECTOR(struct resident) resident_list;

struct residents {
	struct lfs *fs;
	struct map lists; /* segment -> resident_list */
};

bool residents_load(struct residents *residents, struct lfs *fs, struct fsimg_error *err);
void residents_free(struct residents *residents);

/* `block` is NULL for the inode itself. */
bool residents_add(struct residents *residents, uint64_t ino, const struct block *block,
    uint64_t addr, struct fsimg_error *err);

/* NULL if there are none. */
const resident_list *residents_of(const struct residents *residents, uint64_t segment);
void residents_forget(struct residents *residents, uint64_t segment);

#endif
