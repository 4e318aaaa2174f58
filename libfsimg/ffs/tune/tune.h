/* The settings of an FFS volume. The first two are as in ufs/format.h. */
#ifndef FFS_TUNE_TUNE_H
#define FFS_TUNE_TUNE_H

#include "ffs/ffs.h"

#include <fsimg/tune.h>

void ffs_report_settings(struct volume *vol, const struct fsimg_report *report);
bool ffs_tune(struct volume *vol, const struct fsimg_tuning *tuning, struct fsimg_error *err);

/* Each makes its part of a tuning, in `fs->sb` and on the stage. */
bool ffs_tune_attributes(
    struct ffs *fs, const struct fsimg_tuning *tuning, struct fsimg_error *err);
bool ffs_tune_journals(struct ffs *fs, const struct fsimg_tuning *tuning, struct fsimg_error *err);

/* "off", "wapbl" or "soft-updates". */
const char *ffs_journal_name(const struct ffs *fs);
uint64_t ffs_journal_bytes(struct ffs *fs);

/* For a message: "NetBSD", or the name of a dialect that is no such system's. */
const char *ffs_system_title(const struct ffs *fs);

#endif
