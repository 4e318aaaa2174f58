/*
 * Snapshots as the past states of a volume. Their serials count from 1 in the order of the
 * superblock's list, which is that of their age, and the present has the next one.
 */
#ifndef FFS_SNAPSHOT_STATES_H
#define FFS_SNAPSHOT_STATES_H

#include "ffs/ffs.h"

/* Turns the live volume into the past state that the options ask for, as `reach_state` does. */
bool ffs_go_back(struct volume **vol, struct device **dev, const struct fsimg_open_options *options,
    struct fsimg_error *err);

/* As their namesakes in fsimg/history.h. */
bool ffs_snapshots(
    struct volume *vol, fsimg_snapshot_visitor *visit, void *context, struct fsimg_error *err);
bool ffs_checkpoints(
    struct volume *vol, fsimg_checkpoint_visitor *visit, void *context, struct fsimg_error *err);
bool ffs_path_history(struct volume *vol, const char *path, version_visitor *visit, void *context,
    struct fsimg_error *err);

#endif
