/* One round of a repair, and the record of what all the rounds have done. */
#ifndef CHECK_PLAN_H
#define CHECK_PLAN_H

#include "check/aftermath.h"
#include "check/check.h"

/* Start with all zeros but for the first two. */
struct plan {
	enum fsimg_severity gravest; /* what may be fixed */
	bool is_in_memory; /* fixes stay on the stage, and only what a reader needs is fixed */

	finding_list findings; /* those of the first check, and those fixed since */
	struct map positions;  /* a finding's key -> its index, plus one */
	struct map given_up;   /* in memory: the keys of the findings that would not be fixed */
	unsigned rounds;
	bool has_moved_files; /* so later accounts are wrong through the repair's own doing */
	uint64_t signature;   /* of the last round's findings */
	unsigned repeats;
};

/*
 * Fixes the check's findings of the earliest phase, and writes the result to the volume's device.
 * The volume must then be opened afresh. Sets `is_clean` instead if only notes are left.
 */
bool plan_round(struct plan *plan, struct check *check, bool *is_clean, struct fsimg_error *err);

/* Whether there was more to fix than a crash leaves. */
bool plan_met_damage(const struct plan *plan);

/* For a repair that ended clean, in this order. `earlier` and `last` are as in aftermath.h. */
bool plan_conclude(
    struct plan *plan, struct earlier_states earlier, struct check *last, struct fsimg_error *err);
void plan_deliver(struct plan *plan, const struct fsimg_check_options *options);

void plan_free(struct plan *plan);

#endif
