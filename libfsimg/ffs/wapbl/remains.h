/*
 * All that the ring still holds, whether or not it lies between tail and head.
 *
 * The kernel writes on through the ring, and begins again at its start whenever the log is empty.
 * What is left is some stretches of transactions, and of two stretches the one nearer to the start
 * is the newer. Between two stretches, and after the last, any amount of history may be missing.
 */
#ifndef FFS_WAPBL_REMAINS_H
#define FFS_WAPBL_REMAINS_H

#include "ffs/wapbl/wapbl.h"

/* A transaction's moment is its place in the order of time, from 0. */
struct logged_block {
	uint64_t disk_offset, size_bytes;
	uint64_t position; /* see wapbl_read; 0 for a revocation */
	uint32_t moment;
};

/* A VECTOR. */
struct logged_blocks {
	struct logged_block *items;
	size_t count, capacity;
};

struct wapbl_remains {
	struct wapbl log;
	struct logged_blocks blocks;   /* oldest first */
	VECTOR(uint32_t) stretch_ends; /* for each moment, the first after its stretch */
};

/* Finds nothing on a volume without a journal. Release it after a failure too. */
bool wapbl_remains_find(struct ffs *fs, struct wapbl_remains *remains, struct fsimg_error *err);
void wapbl_remains_free(struct wapbl_remains *remains);

/* The first inode of a logged block; false if it is not a block of inodes. */
bool logged_inodes(const struct ffs *fs, const struct logged_block *block, uint64_t *first_ino);

/* The same for a group's header. */
bool logged_group(const struct ffs *fs, const struct logged_block *block, uint64_t *group);

/* A time as one number. */
static inline uint64_t
stamp_of(int64_t seconds, int64_t nanoseconds)
{
	return (uint64_t)seconds << 30 | ((uint64_t)nanoseconds & ((1U << 30) - 1));
}

static inline uint64_t
change_stamp(const struct inode *inode)
{
	return stamp_of(inode->ctime, inode->ctimensec);
}

#endif
