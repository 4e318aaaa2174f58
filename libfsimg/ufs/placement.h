/* What the cleaners and defragmenters of both formats share. */
#ifndef UFS_PLACEMENT_H
#define UFS_PLACEMENT_H

#include "ufs/stage.h"

/* So much is moved in one transaction: large enough to hide its flushes, small enough to hold. */
#define STEP_BYTES (24 * MIB)

/* Work that moves blocks in steps, each of which leaves a whole volume. */
struct mover {
	void *context;
	/* Makes the checkpoint just written durable. */
	bool (*commit)(void *context, struct fsimg_error *err);
	/* Zeroes bytes of the volume that no committed state needs. */
	bool (*wipe)(void *context, uint64_t length, uint64_t offset, struct fsimg_error *err);
	/* Writes whole sectors, up to a block, in which only such bytes change. */
	bool (*patch)(void *context, const uint8_t *data, uint64_t length, uint64_t offset,
	    struct fsimg_error *err);
	uint64_t moved_bytes;
	struct map *old_numbers; /* for a resize: gets each inode that is renumbered, new -> old */
};

/* Now, unless that is no later than `time`. */
static inline int64_t
later_time(const struct volume *vol, int64_t time)
{
	return time < vol->now || time == INT64_MAX ? vol->now : time + 1;
}

typedef VECTOR(uint64_t) ino_list;

/* Each named inode once: a directory, then its files by name, then its subdirectories likewise. */
bool tree_order(struct volume *vol, ino_list *inos, struct fsimg_error *err);

/* A file's blocks as they are best laid out: data in order, then the others from the bottom up. */
bool placement_order(
    struct volume *vol, const struct inode *inode, lbn_list *lbns, struct fsimg_error *err);

/* A file in one piece still steps over a few indirect blocks, a summary or a superblock. */
static inline bool
is_break(const struct volume *vol, uint64_t expected_addr, uint64_t addr)
{
	return addr_offset(vol, addr - expected_addr) > 4 * vol->block_bytes + 16 * KIB;
}
uint64_t count_breaks(struct volume *vol, const struct inode *inode);

#endif
