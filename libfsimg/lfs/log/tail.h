/*
 * The log past the checkpoint. A crash tears its last write, and that is where it ends. Damage that
 * sound commits follow is no such end: it is a gap.
 */
#ifndef LFS_LOG_TAIL_H
#define LFS_LOG_TAIL_H

#include "lfs/log/loose_inodes.h"

#define WHOLE_LOG UINT64_MAX

/* So many segments are tried for the place where a broken log goes on. */
#define SEGMENTS_TRIED 64

struct log_tail {
	uint64_t committed;     /* sound partials up to the last commit point before any damage */
	uint64_t last_serial;   /* the highest there is, asked for or not */
	struct fsimg_error why; /* the sound partials end there */

	/* These look past damage, up to the last sound commit point. */
	bool has_gap;
	bool ends_unread; /* a read error is no crash, and may hide any amount */
	uint64_t final_serial;
	uint64_t checkpoint_addr, ifile_addr; /* of the last partial that ends a checkpoint; or 0 */
};

/* Looks, and changes nothing. Version 1 has no tail. */
bool lfs_find_tail(
    struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err);

/* Fails, with words for a gap, if the tail has one. */
bool tail_is_whole(const struct log_tail *tail, struct fsimg_error *err);

struct tail_walk {
	struct log_cursor cursor;
	int64_t time; /* of the partial in hand, or at first of the checkpoint */
	uint64_t next_segment;
	uint64_t search_bytes; /* that all its searches may still read */
	bool may_go_on;

	/* Of the last step. */
	bool has_jumped;
	struct fsimg_error why; /* it had to */
	struct log_hole holes[SEGMENTS_TRIED];
	size_t hole_count;
};

/* Close the cursor afterwards. */
bool tail_walk_open(struct tail_walk *walk, struct lfs *fs, struct fsimg_error *err);

/* Steps to the next partial with a sound summary, over any that have none. */
bool tail_walk_next(struct tail_walk *walk);

/*
 * Tests the data checksum and the inodes of the partial in hand; the cursor's `why` has the fault.
 */
bool tail_walk_verify(struct tail_walk *walk, uint64_t *ifile_addr);

#endif
