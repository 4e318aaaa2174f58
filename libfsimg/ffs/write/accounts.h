/* Bookkeeping on a volume that is ready for changes: the maps, and the counts that follow them. */
#ifndef FFS_WRITE_ACCOUNTS_H
#define FFS_WRITE_ACCOUNTS_H

#include "ffs/group.h"

/* The summary area: an entry for each group, which the caller frees. Needs no update. */
struct ffs_counts *ffs_summary_read(const struct ffs *fs, struct fsimg_error *err);

/* Writes one group's entry, and adjusts the totals. */
bool ffs_summary_set(
    struct ffs *fs, uint64_t index, const struct ffs_counts *counts, struct fsimg_error *err);

/* Writes all of it, and ends `defers_summary`. */
bool ffs_summary_write(struct ffs *fs, struct fsimg_error *err);

/* Before the number of groups changes. None is open, and those that are added count nothing. */
bool ffs_accounts_resize(struct ffs *fs, uint64_t groups, struct fsimg_error *err);

/* Dates, seals and writes a group, with its summary. */
bool ffs_group_store(struct ffs *fs, struct group *group, struct fsimg_error *err);

/* A group with its changes so far, and true counts. It is good until another is opened. */
const struct group *ffs_group_open(struct ffs *fs, uint64_t index, struct fsimg_error *err);

/* Each run lies within one block. Releasing what is already free does no harm. */
bool ffs_run_take(struct ffs *fs, struct frag_run run, struct fsimg_error *err);
bool ffs_run_release(struct ffs *fs, struct frag_run run, struct fsimg_error *err);

/* The same for a run of any length within one group. */
bool ffs_stretch_take(struct ffs *fs, struct frag_run run, struct fsimg_error *err);
bool ffs_stretch_release(struct ffs *fs, struct frag_run run, struct fsimg_error *err);

/* Taking an inode that was never written initialises the table up to it. */
bool ffs_inode_take(struct ffs *fs, uint64_t ino, bool directory, struct fsimg_error *err);
bool ffs_inode_release(struct ffs *fs, uint64_t ino, bool directory, struct fsimg_error *err);

/* Writes the groups that have changed, with their summaries, and closes all. */
bool ffs_groups_flush(struct ffs *fs, struct fsimg_error *err);
void ffs_groups_forget(struct ffs_update *update);

#endif
