/* Roll-forward: replaying the log that follows the checkpoint. */
#ifndef LFS_LOG_REPLAY_H
#define LFS_LOG_REPLAY_H

#include "lfs/lfs.h"

#define WHOLE_LOG UINT64_MAX

/* The log past the checkpoint. */
struct log_tail {
	uint64_t partials;      /* sound ones, up to the serial asked for */
	uint64_t committed;     /* those of them up to the last commit point: what is replayed */
	uint64_t last_serial;   /* of the last sound partial, asked for or not */
	struct fsimg_error why; /* the log ends there */
};

/* Looks, and changes nothing. Version 1 has no tail. */
bool lfs_find_tail(
    struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err);

/*
 * Stages what the log says up to its last commit point at or before `to_serial`, and moves the
 * head in `fs->sb` there. Nothing is written, and the segment table is left to lfs_recount.
 */
bool lfs_replay(struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err);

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
 */
bool lfs_roll_forward(
    struct lfs *fs, uint64_t to_serial, struct roll_forward *result, struct fsimg_error *err);

#endif
