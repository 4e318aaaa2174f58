/* What a repair has done to the files, found by comparing the trees before and after it. */
#ifndef CHECK_AFTERMATH_H
#define CHECK_AFTERMATH_H

#include "check/check.h"

/* Each is NULL if there is nothing to compare. */
struct earlier_states {
	struct volume *seen;     /* what a reader was shown */
	struct volume *logged;   /* the end of a log that the reader could not follow so far */
	struct volume *replaced; /* another volume, which has given way to this one */
};

/*
 * Adds to a repair's findings one for each file that it has dropped, moved or changed, unless a
 * loss names that path already. A loss that has no full path gets the one that its file has now.
 * `last` is the check that found the volume clean.
 */
bool report_aftermath(finding_list *findings, struct earlier_states earlier, struct check *last,
    struct fsimg_error *err);

#endif
