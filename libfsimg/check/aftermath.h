/* What a repair has done to the files, found by comparing the trees before and after it. */
#ifndef CHECK_AFTERMATH_H
#define CHECK_AFTERMATH_H

#include "check/check.h"

/*
 * Adds to a repair's findings one for each file that it has dropped, moved or changed, unless a
 * loss names that path already. A loss that has no full path gets the one that its file has now.
 * `last` is the check that found the volume clean. `before` is NULL if there is nothing to compare.
 */
bool report_aftermath(
    finding_list *findings, struct volume *before, struct check *last, struct fsimg_error *err);

#endif
