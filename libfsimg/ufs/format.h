/*
 * A format is one table. The code above the back ends calls through it, and never asks which
 * format it has. An operation that is marked optional is NULL where a format has no such thing.
 */
#ifndef UFS_FORMAT_H
#define UFS_FORMAT_H

#include "ufs/compare.h"
#include "ufs/placement.h"

#include <fsimg/clean.h>
#include <fsimg/disk.h>
#include <fsimg/replay.h>
#include <fsimg/salvage.h>
#include <fsimg/tune.h>

#define MAX_COMMIT_RANGES 2

struct mark;

/* A search of a disk shows each format this much at every sector. */
#define SIGHTING_BYTES (2 * KIB)

/* What lies where the primary superblock should be. */
struct primary {
	bool has_magic;
	bool is_sound;
	enum fsimg_format format;
};

/* A volume that a search has found. */
struct sighting {
	struct fsimg_sighting seen;
	uint64_t id; /* the same for each of its superblocks */
	char last_mount[512];
};

struct replay_outcome {
	struct fsimg_replay_result result;
	struct fsimg_error end; /* why there is no more */
};

struct clean_job {
	struct volume *vol;
	const struct fsimg_clean_options *options;
	struct mover mover;

	/*
	 * Not NULL if `vol` is a copy that nobody sees until it is done: opens what it is a copy
	 * of, until the job ends. The context is the mover's.
	 */
	struct volume *(*open_original)(void *context, struct fsimg_error *err);
};

/* What a volume can be resized to. `resize` gives both of those sizes exactly. */
struct size_limits {
	uint64_t least_bytes;    /* holds its files, and a kernel can still write to it */
	uint64_t most_bytes;     /* that its format and geometry allow */
	uint64_t trailing_bytes; /* of a journal just after it, which any change of size removes */
};

/* These fill in the `file` of what they are given from the state beside it. */
typedef bool version_visitor(void *context, struct fsimg_path_version *version,
    struct file_state file, struct fsimg_error *err);
typedef bool deleted_visitor(
    void *context, struct fsimg_deleted *deleted, struct file_state file, struct fsimg_error *err);

struct format {
	const char *name; /* "LFS" or "FFS" */
	bool writes_in_place;
	bool has_data_checksums;
	uint8_t label_type; /* of a disklabel's partition that holds it */

	/* Finding and opening. A volume is opened as it stands on the disk. */
	bool (*probe)(struct device *dev);
	struct primary (*primary)(struct device *dev);
	/* Whether `raw`, from byte `at`, is a superblock that a second structure bears out. */
	bool (*sight)(
	    struct device *image, const uint8_t *raw, uint64_t at, struct sighting *found);
	/*
	 * Optional: the first byte below `end` where a superblock may start, at any alignment; else
	 * `end`.
	 */
	size_t (*find_super)(const uint8_t *bytes, size_t from, size_t end);
	struct volume *(*open)(
	    struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err);
	/* Goes to the state that is asked for. It may replace `*vol`, and stack on `*dev`. */
	bool (*reach_state)(struct volume **vol, struct device **dev,
	    const struct fsimg_open_options *options, struct fsimg_error *err);
	/*
	 * Fails with a loss if the volume speaks against a block that is in range, or with NULL,
	 * against the inode. Only ufs/verdict.c calls it.
	 */
	bool (*judge)(struct volume *vol, const struct inode *owner, const struct block *block,
	    struct fsimg_error *err);

	/* Recovering. `infer` is for when every superblock is gone. */
	struct volume *(*infer)(
	    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err);
	bool (*salvage)(struct volume *vol, const struct fsimg_salvage_options *options,
	    struct fsimg_error *err);
	bool salvage_replays; /* so it is given the checkpoint, not the latest state */

	/* The past, as in fsimg/history.h. Each is optional. */
	bool (*snapshots)(struct volume *vol, fsimg_snapshot_visitor *visit, void *context,
	    struct fsimg_error *err);
	bool (*checkpoints)(struct volume *vol, fsimg_checkpoint_visitor *visit, void *context,
	    struct fsimg_error *err);
	bool (*path_history)(struct volume *vol, const char *path, version_visitor *visit,
	    void *context, struct fsimg_error *err);
	bool (*deleted_files)(
	    struct volume *vol, deleted_visitor *visit, void *context, struct fsimg_error *err);
	/* Checkpoints the files of `past`, an earlier state of `vol` that is known to be whole. */
	bool (*roll_back)(struct volume *vol, struct volume *past, struct fsimg_error *err);

	/* Changing. Optional: fails for a kind of volume that is never written. */
	bool (*is_writable)(const struct volume *vol, struct fsimg_error *err);
	/* Optional: fails for a volume that only a repair may change. */
	bool (*may_change)(struct volume *vol, struct fsimg_error *err);
	/* Optional: empties the list of snapshots, whose files the coming change must remove. */
	void (*unlist_snapshots)(struct volume *vol);
	/* Sets `vol->write`. */
	bool (*begin_change)(struct volume *vol, struct fsimg_error *err);
	/* For a log: what a commit writes last, each range after a barrier. Gives their number. */
	size_t (*commit_order)(struct volume *vol, struct fsimg_range last[MAX_COMMIT_RANGES]);
	/* Else: the mark for a commit that turns `before` into the volume's device. */
	bool (*make_mark)(
	    struct volume *vol, struct device *before, struct mark *mark, struct fsimg_error *err);
	bool (*roll_forward)(struct volume *vol, const struct fsimg_replay_options *options,
	    struct replay_outcome *outcome, struct fsimg_error *err);
	/* Optional: whether the root holds a journal that no edit may touch. */
	bool (*has_softdep_journal)(struct volume *vol);

	/* As in fsimg/tune.h, but for the boot area. The volume is sound, and freshly opened. */
	void (*report_settings)(struct volume *vol, const struct fsimg_report *report);
	bool (*tune)(
	    struct volume *vol, const struct fsimg_tuning *tuning, struct fsimg_error *err);

	/* Cleaning and defragmenting. Optional: fails for options that make no sense here. */
	bool (*can_clean)(const struct fsimg_clean_options *options, struct fsimg_error *err);
	bool (*clean)(struct clean_job *job, struct fsimg_error *err);
	/* As fsimg_trim, on a volume that checks clean. The job has no options. */
	bool (*trim)(struct clean_job *job, struct fsimg_error *err);
	/* Patches a later time into the superblock, in writes that may each stand alone. */
	bool (*stamp)(struct volume *vol, const struct mover *mover, struct fsimg_error *err);

	/*
	 * Optional, all three together: for a format whose free space only cleaning makes usable.
	 */
	bool (*has_room)(struct volume *vol);
	bool (*may_use_reserve)(struct volume *vol);     /* for a change that also frees space */
	uint64_t (*segments_wanted)(struct volume *vol); /* so that the next changes fit too */

	/*
	 * Resizing. Optional, both together. The volume has been rolled forward, has passed a
	 * check, and is freshly opened: not yet ready for changes. Its device is the change's
	 * overlay.
	 *
	 * `size_limits` writes nothing, and fails for a volume that cannot be resized at all.
	 */
	bool (*size_limits)(
	    struct volume *vol, struct size_limits *limits, struct fsimg_error *err);
	/*
	 * Gives the volume the largest size it can have within `size_bytes`, which is whole
	 * sectors, at most `most_bytes`, and at least `least_bytes` or else more than the present
	 * size. If that is the size it has, it writes nothing.
	 *
	 * The device already covers both the old size and `size_bytes`, and may be longer. What
	 * lies past the old size may hold any bytes; device_next_data skips what is known to be
	 * zeros. `mover->wipe` zeroes through the overlay, and costs nothing for such ranges. What
	 * is written past `size_bytes` may be dropped.
	 *
	 * Work that is too large to hold may go in steps, with `mover->commit` after each: a step
	 * leaves a whole volume of the old size. The last step, which changes the size, is only
	 * checkpointed. The caller then opens the volume afresh, and commits that step together
	 * with the partition table and the image's end. After a failure it drops what was not
	 * committed.
	 */
	bool (*resize)(
	    struct volume *vol, uint64_t size_bytes, struct mover *mover, struct fsimg_error *err);

	const struct identity_ops *identity;
	const struct check_ops *check;
	const struct dump_ops *dump;
	const struct target_ops *build;
};

/* For what needs a past, on a format that keeps none. */
static inline bool
fail_no_past(const struct format *kind, struct fsimg_error *err)
{
	return fail(err, FSIMG_UNSUPPORTED,
	    "%s writes in place, and keeps no past states to go back to; a snapshot can only be "
	    "read",
	    kind->name);
}

#endif
