/*
 * Reading a volume through a snapshot. Block b of the snapshot's file stands for block b of the
 * volume: its pointer is 0 while that is unchanged, leads to a copy once it has changed, and is a
 * mark if no file had it.
 */
#ifndef FFS_SNAPSHOT_VIEW_H
#define FFS_SNAPSHOT_VIEW_H

#include "ffs/ffs.h"

/* Reads the inode of the snapshot with this serial, and fails unless it can be read through. */
bool snapshot_inode(
    struct volume *live, uint64_t serial, struct inode *inode, struct fsimg_error *err);

/* The volume as that snapshot has it. `live` must outlast it, unless it is handed over. */
struct volume *snapshot_open(struct volume *live, uint64_t serial, struct fsimg_error *err);
void snapshot_close(struct volume *view);

/* Gives the device beneath a view, which from now on closes the live volume when it is closed. */
struct device *snapshot_adopt_live(struct volume *view);

/* The volume that `vol` is a view of; else `vol` itself. */
struct volume *snapshot_live(struct volume *vol);

/* Fails for a view whose snapshot has lost pointers, and so may show later bytes as its own. */
bool snapshot_is_trusted(const struct volume *vol, struct fsimg_error *err);

#endif
