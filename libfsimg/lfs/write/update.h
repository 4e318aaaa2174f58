/*
 * Changing an LFS volume: the back end of the stage.
 *
 * A change only appends, at the head of the log and in segments that were clean. Its first
 * partial skips a serial number, so no roll-forward can reach it: until a superblock is written
 * the volume reads exactly as before, and afterwards as changed.
 */
#ifndef LFS_WRITE_UPDATE_H
#define LFS_WRITE_UPDATE_H

#include "base/bitmap.h"
#include "lfs/write/writer.h"

/* Hears where each block goes, and each inode, for which `block` is NULL; and what it left. */
struct placement_watcher {
	void *context;
	bool (*placed)(void *context, uint64_t ino, const struct block *block, uint64_t addr,
	    struct fsimg_error *err);
	bool (*left)(void *context, uint64_t addr, struct fsimg_error *err);
};

struct lfs_update {
	struct log_writer log;
	struct bitmap available;    /* the segments that the log may move into */
	VECTOR(uint64_t) releasing; /* to be marked clean by the next checkpoint, if empty then */

	/* For the cleaner. */
	bool highest_first;  /* else the log takes the available segments in rising order */
	bool releases_empty; /* a segment joins `releasing` when its last byte dies */
	const struct placement_watcher *watcher;

	struct bitmap free_inodes;
	uint64_t inodes_in_use; /* the Ifile too */
	uint64_t lowest_free;   /* no inode below this is free */
	bool list_is_sorted;    /* the free list was right before `relinked` changed */
	VECTOR(uint64_t) relinked;
};

/*
 * Gives the volume its write_ops. The whole Ifile must be readable, or staged. It trusts the
 * segment table: on a volume that has not passed a check, call lfs_recount next.
 * Each checkpoint then rewrites the counters, the free list and both superblocks, as clean.
 */
bool lfs_begin_changes(struct lfs *fs, struct fsimg_error *err);

/*
 * Rebuilds the segment table from the inodes, staged ones included, and from the summaries. A
 * segment with live data becomes dirty. Only where the clean segments have run out are those
 * freed that were already empty at the checkpoint. If the head of the log is not a safe place to
 * append, it moves to a clean segment. Nothing may have been flushed yet.
 */
bool lfs_recount(struct lfs *fs, struct fsimg_error *err);

/*
 * The byte ranges that commit a change. Where writes are gathered and reordered, these go last,
 * in this order, each after a barrier.
 */
void lfs_commit_order(const struct lfs *fs, struct fsimg_range ranges[LFS_CHECKPOINT_SLOTS]);

/* Fails for version 1. */
bool lfs_is_writable(const struct volume *vol, struct fsimg_error *err);

void lfs_end_changes(struct lfs *fs);

/* The rest is shared by the files that make up the back end. */

bool lfs_checkpoint(struct volume *vol, struct fsimg_error *err);

/* The available segment that the log would take after this one, or NO_SEGMENT. */
uint64_t next_available(const struct lfs *fs, uint64_t after);

/* Takes bytes that have died at `addr` off the account of their segment, if it is in one. */
bool lfs_release_bytes(struct lfs *fs, uint64_t addr, uint64_t bytes, struct fsimg_error *err);

bool lfs_tell_watcher(const struct lfs *fs, uint64_t ino, const struct block *block, uint64_t addr,
    struct fsimg_error *err);

#endif
