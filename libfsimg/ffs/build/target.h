/* Building a new FFS volume: data as it comes, then each group's metadata, the superblock last. */
#ifndef FFS_BUILD_TARGET_H
#define FFS_BUILD_TARGET_H

#include "ffs/build/placer.h"
#include "io/write_queue.h"

extern const struct target_ops ffs_target_ops;

struct ffs_target {
	struct target target;
	struct ffs fs;
	struct placer placer;
	struct write_queue *queue;
	struct frag_run open; /* what the queue's buffer stands for */
};

/* Numbers the inodes and writes them, with the blocks they lack. Leaves exact `inodes` counts. */
bool put_new_inodes(struct ffs_target *ffs, struct fsimg_error *err);

/* Writes every group's header and superblock, the summaries, and last the primary superblock. */
bool put_new_groups(struct ffs_target *ffs, struct fsimg_error *err);

#endif
