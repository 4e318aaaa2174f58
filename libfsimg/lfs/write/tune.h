/* The settings of an LFS volume, as in ufs/format.h. */
#ifndef LFS_WRITE_TUNE_H
#define LFS_WRITE_TUNE_H

#include "lfs/lfs.h"

#include <fsimg/tune.h>

void lfs_report_settings(struct volume *vol, const struct fsimg_report *report);
bool lfs_tune(struct volume *vol, const struct fsimg_tuning *tuning, struct fsimg_error *err);

#endif
