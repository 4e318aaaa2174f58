/* Roll-forward: replaying the log that follows the checkpoint. */
#ifndef LFS_LOG_REPLAY_H
#define LFS_LOG_REPLAY_H

#include "base/bitmap.h"
#include "lfs/log/tail.h"

/*
 * Stages what the log says up to its last commit point at or before `to_serial`, and moves the
 * head in `fs->sb` there. Nothing is written, and the segment table is left to lfs_recount.
 */
bool lfs_replay(struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err);

/* By inode number. */
struct replay_doubts {
	struct bitmap patched; /* some of its blocks may be missing, or out of date */
	struct bitmap
	    outgrown; /* it has data in the log, and the inode that followed may be lost */
};

/*
 * The same for a recovery, which takes what it can from damaged partials and goes on past gaps.
 * On a volume that `is_damaged`, names that lead nowhere are left for a check to find.
 */
bool lfs_replay_warily(struct lfs *fs, const struct log_tail *tail, bool is_damaged,
    struct replay_doubts *doubts, struct fsimg_error *err);

/* Replays for a reader, with a note. If the log is damaged, the checkpoint stands, as outdated. */
bool lfs_replay_for_reading(struct lfs *fs, uint64_t to_serial, struct fsimg_error *err);

struct roll_forward {
	struct log_tail tail;
	uint64_t orphans_freed;
	bool changed;
};

/*
 * Replays, frees the orphans, recounts, and writes a checkpoint to the volume's device. A volume
 * that is clean, with no tail and no orphan, and whose two checkpoints agree, is left alone.
 * One with a gap in its log is refused.
 */
bool lfs_roll_forward(
    struct lfs *fs, uint64_t to_serial, struct roll_forward *result, struct fsimg_error *err);

#endif
