/*
 * A change, on any device: an image, an overlay on the volume's stretch of it, and the volume
 * opened on that overlay. The usual course:
 *
 *	change_roll_forward, change_begin, changes through ufs/change.h, stage_checkpoint,
 *	fsimg_change_commit
 *
 * A commit takes what has reached the overlay, and nothing that is still staged. The volume stays
 * open and ready for changes across it.
 */
#ifndef CHANGE_CHANGE_H
#define CHANGE_CHANGE_H

#include "api/handles.h"

#include <fsimg/change.h>

struct fsimg_change {
	struct fsimg_volume handle; /* `handle.vol` is the volume, and `handle.dev` the overlay */
	struct fsimg_change_info info;
	struct fsimg_write_stats stats;
	struct device *image;
	struct undo_journal *journal; /* NULL if there is none */
	struct change_files *files;   /* NULL unless it was opened by path */
	struct reframe *reframe;      /* goes with the next commit, which sets it to NULL again */
	bool broken;                  /* a commit failed, so no other may follow */
	bool is_unmarked; /* a commit does not mark the volume as half written meanwhile */
};

/*
 * As fsimg_change_open, on devices that stay the caller's. `journal` is NULL, or all zeros and
 * large enough.
 */
struct fsimg_change *change_open(struct device *image, struct device *journal,
    const struct fsimg_open_options *which, bool dry_run, struct fsimg_error *err);

/*
 * Opens the volume afresh from the overlay, at its checkpoint and not ready for changes; what was
 * only staged is dropped. Notes are not repeated. `handle.vol` changes, unless this fails.
 */
bool change_reopen(struct fsimg_change *change, struct fsimg_error *err);

/* The whole image, as the volume's window sees it. */
static inline struct device *
change_disk(const struct fsimg_change *change)
{
	return change->handle.dev->below->below;
}

/* Forgets all since the last commit (in a dry run, all), and reopens. */
bool change_discard(struct fsimg_change *change, struct fsimg_error *err);

/* Fails for what a dry run lets through. */
bool change_is_writable(const struct fsimg_change *change, struct fsimg_error *err);

/* Also fails for what only a repair may take on. */
bool change_is_possible(const struct fsimg_change *change, struct fsimg_error *err);

/* Makes the volume ready for changes , unless it already is. */
bool change_begin(struct fsimg_change *change, struct fsimg_error *err);

/*
 * Replays the log or journal onto the overlay, frees LFS orphans, checkpoints, and reopens. It
 * writes nothing to a volume that has no need of it. Nothing is committed.
 */
bool change_roll_forward(struct fsimg_change *change, struct fsimg_error *err);

#endif
