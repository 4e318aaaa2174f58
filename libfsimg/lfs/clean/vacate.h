/*
 * The step that cleaning and defragmenting are made of: copy what is live out of some segments,
 * checkpoint, commit, and only then use them again. At every moment both checkpoint superblocks
 * describe a whole volume with the same tree.
 */
#ifndef LFS_CLEAN_VACATE_H
#define LFS_CLEAN_VACATE_H

#include "lfs/clean/move_checksums.h"
#include "lfs/clean/segment_owners.h"
#include "lfs/write/update.h"
#include "ufs/placement.h"

typedef VECTOR(uint64_t) segment_list;

struct cleaner {
	struct lfs *fs;
	struct mover *mover;
	struct segment_owners owners;
	struct placement_watcher watcher;
	struct move_checksums checksums;
	bool ignores_checksums;
	bool clears_slack; /* of each block that it moves */

	/* The volume is a copy that nobody sees until it is done, so a step need not be safe. */
	bool is_scratch_copy;

	/* Segments that must not be written to yet. Call cleaner_find_room after changing them. */
	uint64_t reserved_start, reserved_end;
};

/* The volume has been rolled forward and committed, and its inodes and directories are sound. */
bool cleaner_open(
    struct cleaner *cleaner, struct lfs *fs, struct mover *mover, struct fsimg_error *err);
void cleaner_close(struct cleaner *cleaner);

/* Makes available to the log each segment that holds nothing, but for the reserved ones. */
bool cleaner_find_room(struct cleaner *cleaner, struct fsimg_error *err);

/* What a segment holds, on average, when the log has filled it. */
uint64_t segment_fill(const struct lfs *fs, uint64_t segment);

/* What surely fits into one segment; and into all that are available, with the head's. */
uint64_t segment_capacity(const struct lfs *fs);
uint64_t cleaner_room(const struct cleaner *cleaner);

/* The most that the Ifile takes in a checkpoint after so many inodes and segments have changed. */
uint64_t checkpoint_bytes(const struct lfs *fs, uint64_t inodes, uint64_t segments);

/*
 * One step: vacates as many of the victims, in order, as there is room for, and says how many.
 * With 0, nothing was done. The head's own segment is not among them.
 */
bool cleaner_vacate(
    struct cleaner *cleaner, const segment_list *victims, size_t *vacated, struct fsimg_error *err);

/*
 * Checkpoints what is staged, tests the checksums of what moved, commits, and finds the room that
 * this has made.
 */
bool cleaner_end_step(struct cleaner *cleaner, struct fsimg_error *err);

/*
 * Without a cleaner, a test of checksums or a commit: stages all that is live in one segment, and
 * moves the head out of it. `fits` says whether the clean segments can take that; if not, discard
 * the stage.
 */
bool stage_segment(struct lfs *fs, uint64_t segment, bool *fits, struct fsimg_error *err);

/* Fails with the advice for a volume on which no step is safe. */
bool cleaner_is_stuck(struct fsimg_error *err);

#endif
