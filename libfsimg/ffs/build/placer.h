/*
 * Where the files of a new FFS volume go. Each group fills from its start. A directory joins its
 * parent's group while that has room to spare, and its files follow it, each in one run.
 */
#ifndef FFS_BUILD_PLACER_H
#define FFS_BUILD_PLACER_H

#include "build/target.h"
#include "ffs/ffs.h"

/*
 * Gaps are left alone, for the sake of large writes, while they are at most this part of the whole.
 */
#define GAP_TOLERANCE 8

/* Free fragments behind a group's frontier. Lists of them count from 1, and end with 0. */
struct gap {
	struct frag_run run;
	size_t next;
};

struct group_space {
	uint64_t frontier; /* the first block not yet used, as an address */
	uint64_t inodes;   /* promised */
	uint64_t directories;

	/* List n has the gaps of n fragments, newest first. List 0 has what will not be reused. */
	size_t gaps[FFS_MAX_FRAG];
};

/* Set the first two members; the rest starts as zeros. */
struct placer {
	struct ffs *fs; /* grows, if the plan has no size */
	const struct build_plan *plan;
	VECTOR(struct group_space) groups;
	VECTOR(struct gap) gaps;
	VECTOR(uint32_t) homes; /* each node's group */
	uint64_t taken_frags, gap_frags;
	bool is_metadata; /* set when the files' data is all placed */

	/* The block placed last, and the groups that last served in place of the one wanted. */
	uint32_t last_node;
	int64_t last_lbn;
	uint64_t last_group;
	uint64_t data_spill, inode_spill, top_rotor;
};

bool placer_start(struct placer *placer, struct fsimg_error *err);
void placer_free(struct placer *placer);

/* Adds a whole group to a volume that has no size. */
bool placer_grow(struct placer *placer, struct fsimg_error *err);

/* Chooses the groups of the nodes up to `count`. */
bool placer_house(struct placer *placer, size_t count, struct fsimg_error *err);

/*
 * Sets a block's address, preferring a gap within `open`, which is still in memory. `is_new` is
 * false if it went into a gap, and so shares a block with others.
 */
bool placer_take(struct placer *placer, struct owner owner, struct block *block,
    struct frag_run open, bool *is_new, struct fsimg_error *err);

/* Frees a run that lies within one group, for good. */
bool placer_release(struct placer *placer, struct frag_run run, struct fsimg_error *err);

/* Whether the sealed tree is certain to fit in the plan's size. */
bool ffs_would_fit(const struct build_plan *plan);

#endif
