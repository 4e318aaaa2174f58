/* The order in which an overlay's writes reach the device below it. */
#ifndef IO_UNDO_TRANSACTION_H
#define IO_UNDO_TRANSACTION_H

#include "base/arith.h"
#include "io/device/overlay.h"

#define MAX_STEP_BYTES MIB

/* One write. */
struct step {
	uint64_t offset;
	uint32_t length;
	bool after_barrier;       /* all earlier steps must be durable first */
	bool is_mark;             /* one of several in its transaction that write this same range */
	const uint8_t *old, *new; /* of a mark; any other step has them from the overlay */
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

/* What a step overwrites, and what it writes. */
bool step_read_old(
    struct device *overlay, const struct step *step, uint8_t *buffer, struct fsimg_error *err);
bool step_read_new(
    struct device *overlay, const struct step *step, uint8_t *buffer, struct fsimg_error *err);

/* Takes the steps, and ends with a barrier. A half-done write helps nobody, so it never stops. */
bool transaction_write(struct device *overlay, const step_list *steps,
    const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
