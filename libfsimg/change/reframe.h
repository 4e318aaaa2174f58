/* What a commit changes around its volume: the partition tables, and the image's size. */
#ifndef CHANGE_REFRAME_H
#define CHANGE_REFRAME_H

#include "io/undo/transaction.h"

struct reframe {
	struct device
	    *tables;  /* an overlay on the whole image, with the size that that is to have */
	uint64_t end; /* of the volume's room, afterwards */
	uint64_t room_bytes;
	bool grows;
	struct size_change sizes;
};

/*
 * The steps that go before and after the volume's own. Room is made before the volume takes it, and
 * taken away after the volume has left it. `saves_cut` is for a commit with a journal.
 */
bool reframe_plan_before(struct reframe *reframe, step_list *steps, struct fsimg_error *err);
bool reframe_plan_after(
    const struct reframe *reframe, bool saves_cut, step_list *steps, struct fsimg_error *err);

#endif
