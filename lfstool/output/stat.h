/* A file's metadata, as people and scripts read it. */
#ifndef OUTPUT_STAT_H
#define OUTPUT_STAT_H

#include "common/stat_text.h"
#include "output/format.h"

/* The values that `ls --json` and `stat --json` share. `target` is a symlink's, or NULL. */
void report_stat(
    const struct fsimg_report *report, const struct fsimg_stat *stat, const char *target);

#endif
