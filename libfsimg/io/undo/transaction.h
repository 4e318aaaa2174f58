/* The order in which an overlay's writes reach the image, which lies below it or its window. */
#ifndef IO_UNDO_TRANSACTION_H
#define IO_UNDO_TRANSACTION_H

#include "base/arith.h"
#include "io/device/overlay.h"

#define MAX_STEP_BYTES MIB

#define SIZE_STEP_BYTES 8

/* One write; or with `is_size`, and only as the first of its transaction, a change of size. */
struct step {
	uint64_t offset; /* in the image */
	uint32_t length;
	bool after_barrier;       /* all earlier steps must be durable first */
	bool is_mark;             /* one of several in its transaction that write this same range */
	const uint8_t *old, *new; /* of a mark or a size */
	struct device *overlay; /* has the new bytes of any other step; NULL for what is cut off */
	bool is_size;
};

typedef VECTOR(struct step) step_list;

/* Ascending, with neighbours joined; but what lies in the `last` ranges follows, each in turn. */
bool transaction_plan(struct device *overlay, const struct fsimg_range *last, size_t last_count,
    step_list *steps, struct fsimg_error *err);

#define MAX_MARK_BYTES (8 * KIB) /* the most that a superblock takes */

/* The record in which a volume that is overwritten says that it is half written. */
struct mark {
	struct fsimg_range range; /* whole sectors */
	bool leads;               /* the first sector must be marked before the others are */
	uint8_t old[MAX_MARK_BYTES], led[MAX_MARK_BYTES], marked_old[MAX_MARK_BYTES];
	uint8_t marked_new[MAX_MARK_BYTES], new[MAX_MARK_BYTES];
};

/*
 * The mark is durable before any other step, and goes only when they all are. The same then holds
 * when they are undone. The steps point into `mark`.
 */
bool transaction_plan_marked(
    struct device *overlay, struct mark *mark, step_list *steps, struct fsimg_error *err);

/* The image's size, before and after. */
struct size_change {
	uint8_t old[SIZE_STEP_BYTES], new[SIZE_STEP_BYTES];
};

/*
 * The image has the larger of the two sizes while the other steps are taken, and is all zeros past
 * the smaller whenever it changes size. The step points into `change`.
 */
bool transaction_plan_size(const struct device *image, uint64_t size_bytes,
    struct size_change *change, step_list *steps, struct fsimg_error *err);

/* Steps that zero all past `size_bytes`. They come last, and are only for the journal. */
bool transaction_plan_cut(
    struct device *image, uint64_t size_bytes, step_list *steps, struct fsimg_error *err);

/* What a step overwrites, and what it writes. */
bool step_read_old(
    struct device *image, const struct step *step, uint8_t *buffer, struct fsimg_error *err);
bool step_read_new(const struct step *step, uint8_t *buffer, struct fsimg_error *err);

/* What comes before and after the steps that lead to an image of this size. Both are durable. */
bool transaction_begin(struct device *image, uint64_t size_bytes, struct fsimg_error *err);
bool transaction_end(struct device *image, uint64_t size_bytes, struct fsimg_error *err);

/* Takes the steps, and ends with a barrier. A half-done write helps nobody, so it never stops. */
bool transaction_write(struct device *image, const step_list *steps,
    const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
