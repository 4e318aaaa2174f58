/* Only a repair changes a volume in which a check finds more than notes. */
#ifndef CHANGE_SOUND_H
#define CHANGE_SOUND_H

#include "change/change.h"

#include <fsimg/check.h>

struct soundness {
	uint64_t problems;
	enum fsimg_severity worst;
	struct fsimg_error first; /* of the worst */
};

bool change_examine(
    struct fsimg_change *change, struct soundness *verdict, struct fsimg_error *err);

/* Fails with FSIMG_DAMAGED if there are problems. */
bool soundness_suffices(const struct soundness *verdict, struct fsimg_error *err);

/* Both of the above. */
bool change_require_sound(struct fsimg_change *change, struct fsimg_error *err);

/* The same, with the data checksums of a format that has them. */
bool change_require_verified(struct fsimg_change *change, struct fsimg_error *err);

#endif
