/* The table through which everything above reaches LFS. */
#include "disk/layout.h"
#include "lfs/accounts.h"
#include "lfs/build/target.h"
#include "lfs/check/check.h"
#include "lfs/clean/clean.h"
#include "lfs/dump/dump.h"
#include "lfs/history/inode_history.h"
#include "lfs/history/roll_back.h"
#include "lfs/history/versions.h"
#include "lfs/identity.h"
#include "lfs/log/replay.h"
#include "lfs/recover/infer.h"
#include "lfs/recover/overwritten.h"
#include "lfs/recover/rebuild.h"
#include "lfs/recover/sighting.h"
#include "lfs/resize/resize.h"
#include "lfs/verdict.h"
#include "lfs/write/tune.h"

#include <stdio.h>

static bool
reach_state(struct volume **vol, struct device **dev, const struct fsimg_open_options *options,
    struct fsimg_error *err)
{
	(void)dev;
	if (options->state == FSIMG_LATEST)
		return lfs_replay_for_reading(lfs_of(*vol), WHOLE_LOG, err);
	if (options->state == FSIMG_AT_SNAPSHOT)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_LIST_CHECKPOINTS,
		    "LFS has no snapshots, but checkpoints");
	return lfs_go_back(vol, options, err);
}

static struct volume *
infer(struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct lfs *fs = lfs_infer(dev, listener, err);

	return fs == NULL ? NULL : &fs->vol;
}

static bool
salvage(struct volume *vol, const struct fsimg_salvage_options *options, struct fsimg_error *err)
{
	return lfs_salvage(lfs_of(vol), options->keep_deleted, options->losses, err);
}

/* Its segment table may not know all that is in use. */
static bool
has_own_ifile(const struct lfs *fs, struct fsimg_error *err)
{
	return !fs->has_chosen_ifile ||
	    fail(err, FSIMG_UNSUPPORTED, "only a repair can take an Ifile that was chosen by hand");
}

/* A new checkpoint would mend the superblock, which is all that warns a reader of the rest. */
static bool
may_change(struct volume *vol, struct fsimg_error *err)
{
	return has_own_ifile(lfs_of(vol), err) && lfs_start_is_intact(lfs_of(vol), err);
}

static bool
begin_change(struct volume *vol, struct fsimg_error *err)
{
	return lfs_begin_changes(lfs_of(vol), err);
}

static size_t
commit_order(struct volume *vol, struct fsimg_range last[MAX_COMMIT_RANGES])
{
	lfs_commit_order(lfs_of(vol), last);
	return LFS_CHECKPOINT_SLOTS;
}

static bool
roll_forward(struct volume *vol, const struct fsimg_replay_options *options,
    struct replay_outcome *outcome, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	uint64_t start = fs->sb.serial, limit = options->has_limit ? options->to_serial : WHOLE_LOG;
	struct roll_forward done;

	if (limit < start) {
		struct fsimg_advice advice = ADVICE(FSIMG_ADVISE_READ_STATE);

		snprintf(
		    advice.subject, sizeof(advice.subject), "%" PRIu64, min_u64(limit, INT64_MAX));
		error_set(err, FSIMG_INVALID,
		    "serial %" PRIu64 " lies before the checkpoint, which has %" PRIu64, limit,
		    start);
		error_advise(err, advice);
		return false;
	}
	if (!has_own_ifile(fs, err) || !lfs_roll_forward(fs, limit, &done, err))
		return false;
	outcome->result = (struct fsimg_replay_result){
	    .changed = done.changed,
	    .replayed = done.tail.committed,
	    .left_out = sub_capped(done.tail.last_serial, start + done.tail.committed),
	    .checkpoint_serial = start,
	    .serial = start + done.tail.committed,
	    .orphans_freed = done.orphans_freed,
	};
	outcome->end = done.tail.why;
	if (limit < done.tail.last_serial)
		error_set(&outcome->end, FSIMG_OK,
		    "stopped as asked; the log goes on to serial %" PRIu64, done.tail.last_serial);
	return true;
}

const struct format lfs_format = {
    .name = "LFS",
    .has_data_checksums = true,
    .label_type = BSD_LFS,
    .probe = lfs_probe,
    .primary = lfs_primary,
    .sight = lfs_sight,
    .open = lfs_open,
    .reach_state = reach_state,
    .judge = lfs_judge,
    .infer = infer,
    .salvage = salvage,
    .salvage_replays = true,
    .checkpoints = lfs_checkpoints,
    .path_history = lfs_path_history,
    .deleted_files = lfs_deleted_files,
    .roll_back = lfs_roll_back,
    .is_writable = lfs_is_writable,
    .may_change = may_change,
    .begin_change = begin_change,
    .commit_order = commit_order,
    .roll_forward = roll_forward,
    .report_settings = lfs_report_settings,
    .tune = lfs_tune,
    .clean = lfs_run_cleaner,
    .trim = lfs_trim,
    .stamp = lfs_stamp,
    .has_room = lfs_volume_has_room,
    .may_use_reserve = lfs_may_use_reserve,
    .segments_wanted = lfs_segments_wanted,
    .size_limits = lfs_size_limits,
    .resize = lfs_resize,
    .identity = &lfs_identity_ops,
    .check = &lfs_check_ops,
    .dump = &lfs_dump_ops,
    .build = &lfs_target_ops,
};
