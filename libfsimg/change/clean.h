/* The cleaner, for other changes that need room, and for tests on devices. */
#ifndef CHANGE_CLEAN_H
#define CHANGE_CLEAN_H

#include "change/change.h"

#include <fsimg/clean.h>
#include <fsimg/trim.h>

/*
 * As fsimg_clean, on a volume that has been rolled forward and found sound, with nothing staged.
 * `original` is the image that the change's own is a copy of, or NULL. An LFS volume is left as
 * not ready for changes.
 */
bool change_clean(struct fsimg_change *change, struct device *original,
    const struct fsimg_clean_options *options, uint64_t *moved_bytes, struct fsimg_error *err);

/* As fsimg_trim, on a volume that checks clean. Reopen it afterwards. */
bool change_trim(
    struct fsimg_change *change, struct fsimg_trim_result *result, struct fsimg_error *err);

/*
 * After change_clean has failed with FSIMG_DAMAGED: names each file that lies under a wrong data
 * checksum, to `suspects` or, if that is NULL, in notes.
 */
void change_name_suspects(struct fsimg_change *change, const struct fsimg_losses *suspects);

#endif
