/* What a format does for the builder: it chooses a geometry, places blocks, and keeps accounts. */
#ifndef BUILD_TARGET_H
#define BUILD_TARGET_H

#include "build/tree.h"
#include "ufs/volume.h"

/* What is known when the geometry must be chosen. */
struct build_plan {
	struct fsimg_build_options options;
	struct tree *tree;
	struct device *dev;  /* the volume's stretch of the image */
	bool is_recycled;    /* the device may hold something other than zeros */
	uint64_t size_bytes; /* of the volume; 0: fitted */
	int64_t now;
	uint64_t seed; /* for ids and generation numbers */

	/* The start of the input is held back, so a small one is seen whole. */
	uint64_t sample_bytes, sample_nodes;
	bool sample_is_all;
};

/* Whose block is being placed. */
struct owner {
	uint32_t node; /* NO_NODE for a file of the format's own */
	uint64_t size_bytes;
};

/* Each format embeds this as its first member. */
struct target {
	const struct target_ops *ops;
	const struct build_plan *plan;
	const struct volume *vol; /* for its sizes and encodings only */
};

struct target_ops {
	bool (*makes)(enum fsimg_format format);
	/* Judges the options and the size, before anything is read. The tree is still empty. */
	bool (*check)(const struct build_plan *plan, struct fsimg_error *err);
	/* Whether the sealed tree is certain to fit in the plan's size. */
	bool (*would_fit)(const struct build_plan *plan);

	/* These three fail with FSIMG_NO_SPACE when the plan's size proves too small. */
	struct target *(*open)(const struct build_plan *plan, struct fsimg_error *err);
	/* Sets the block's address, and returns room that must be filled before the next call. */
	uint8_t *(*place)(struct target *target, struct owner owner, struct block *block,
	    struct fsimg_error *err);
	/* Stores the sealed tree, sets the size of `vol`, and sums up space and regions. */
	bool (*finish)(
	    struct target *target, struct fsimg_build_summary *summary, struct fsimg_error *err);

	void (*close)(struct target *target);
};

/* Judges a block or fragment size; 0 leaves the choice open. */
bool check_block_size(
    const char *what, uint64_t bytes, uint64_t least, uint64_t most, struct fsimg_error *err);

/* The free space asked for. Bytes, and `spare_bytes` at least, come on top of root's share. */
uint64_t wanted_free_bytes(const struct fsimg_build_options *options, uint64_t data_bytes,
    uint64_t minfree_percent, uint64_t spare_bytes);

static inline bool
plan_is_threaded(const struct build_plan *plan)
{
	return plan->options.threads != 1 && !plan->sample_is_all;
}

/* A repeatable number from 1 to INT32_MAX. */
uint64_t plan_random(const struct build_plan *plan, uint64_t index);

static inline bool
fail_full(struct fsimg_error *err)
{
	return fail(err, FSIMG_NO_SPACE, "the volume is full");
}

#endif
