/* Freeing segments, and laying the whole volume out afresh. */
#ifndef LFS_CLEAN_CLEAN_H
#define LFS_CLEAN_CLEAN_H

#include "lfs/clean/vacate.h"

#include <fsimg/clean.h>

#define EVERY_SEGMENT UINT64_MAX

/*
 * Frees segments until `wanted` of them are available to the log, or the dirty ones are nearly
 * full. Those below `first_victim` are left alone. It fails only if it could not even begin.
 */
bool lfs_clean(struct cleaner *cleaner, enum fsimg_clean_policy policy, uint64_t wanted,
    uint64_t first_victim, struct fsimg_error *err);

/* Vacates these segments, even the head's, in as many steps as it takes. It uses up the list. */
bool lfs_vacate_all(struct cleaner *cleaner, segment_list *victims, struct fsimg_error *err);

/* Vacates each segment with a wrong data checksum, which NetBSD's cleaner cannot do. */
bool lfs_vacate_faulty(struct cleaner *cleaner, struct fsimg_error *err);

/* Packs the files from segment 0 on, in tree order. What already lies so is not moved. */
bool lfs_defragment(struct cleaner *cleaner, struct fsimg_error *err);

/*
 * Vacates each segment that holds a dead block of a file, then zeroes all that is outside the log.
 * A cleaner that clears slack also vacates each that tells anything else of the past.
 */
bool lfs_wipe(struct cleaner *cleaner, struct fsimg_error *err);

/* How many segments the log may move into. */
uint64_t available_segments(const struct lfs *fs);

/* These are in the format's table. */
bool lfs_run_cleaner(struct clean_job *job, struct fsimg_error *err);
bool lfs_trim(struct clean_job *job, struct fsimg_error *err);
bool lfs_stamp(struct volume *vol, const struct mover *mover, struct fsimg_error *err);
bool lfs_volume_has_room(struct volume *vol);
bool lfs_may_use_reserve(struct volume *vol);
uint64_t lfs_segments_wanted(struct volume *vol);

#endif
