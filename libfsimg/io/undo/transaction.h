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
	bool after_barrier; /* all earlier steps must be durable first */
};

typedef VECTOR(struct step) step_list;

/* Ascending, with neighbours joined; but what lies in the `last` ranges follows, each in turn. */
bool transaction_plan(struct device *overlay, const struct fsimg_range *last, size_t last_count,
    step_list *steps, struct fsimg_error *err);

/* Takes the steps, and ends with a barrier. A half-done write helps nobody, so it never stops. */
bool transaction_write(struct device *overlay, const step_list *steps,
    const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
