/* The table through which everything above reaches FFS. */
#include "disk/layout.h"
#include "ffs/build/target.h"
#include "ffs/check/check.h"
#include "ffs/clean/defrag.h"
#include "ffs/clean/wipe.h"
#include "ffs/dump/dump.h"
#include "ffs/foreign.h"
#include "ffs/history/deleted.h"
#include "ffs/identity.h"
#include "ffs/mark.h"
#include "ffs/recover/salvage.h"
#include "ffs/recover/sighting.h"
#include "ffs/resize/resize.h"
#include "ffs/snapshot/states.h"
#include "ffs/tune/tune.h"
#include "ffs/verdict.h"
#include "ffs/wapbl/replay.h"
#include "ffs/write/update.h"
#include "io/device/overlay.h"

static struct volume *
open_volume(struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct volume *vol = ffs_open(dev, options, err);

	if (vol == NULL)
		return NULL;
	ffs_notice_mark(ffs_of(vol));
	ffs_warn_of_foreign(vol);
	return vol;
}

static bool
is_writable(const struct volume *vol, struct fsimg_error *err)
{
	return ffs_is_writable(vol, err) && ffs_has_nothing_foreign(vol, err);
}

/* WAPBL holds sectors, not files, so it is replayed on an overlay beneath the volume. */
static bool
reach_latest(struct volume **vol, struct device **dev, const struct fsimg_open_options *options,
    struct fsimg_error *err)
{
	struct fsimg_open_options quiet = *options;

	if (!wapbl_is_active(ffs_of(*vol)))
		return true;

	struct device *overlay = overlay_open(*dev, err);

	if (overlay == NULL)
		return false;
	quiet.listener.note = NULL;
	volume_close(*vol);
	*dev = overlay;
	*vol = open_volume(overlay, &quiet, err);
	if (*vol == NULL)
		return false;
	(*vol)->listener = options->listener;
	return ffs_replay_for_reading(ffs_of(*vol), err);
}

static bool
reach_state(struct volume **vol, struct device **dev, const struct fsimg_open_options *options,
    struct fsimg_error *err)
{
	return reach_latest(vol, dev, options, err) &&
	    (options->state == FSIMG_LATEST || ffs_go_back(vol, dev, options, err));
}

static struct volume *
infer(struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct ffs *fs = ffs_infer(dev, listener, err);

	return fs == NULL ? NULL : &fs->vol;
}

static bool
salvage(struct volume *vol, const struct fsimg_salvage_options *options, struct fsimg_error *err)
{
	return ffs_salvage(ffs_of(vol), options->losses, err);
}

static void
unlist_snapshots(struct volume *vol)
{
	memset(ffs_of(vol)->sb.snapinum, 0, sizeof(ffs_of(vol)->sb.snapinum));
}

static bool
begin_change(struct volume *vol, struct fsimg_error *err)
{
	return ffs_begin_changes(ffs_of(vol), FFS_EDIT, err);
}

static bool
roll_forward(struct volume *vol, const struct fsimg_replay_options *options,
    struct replay_outcome *outcome, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	bool active = wapbl_is_active(fs);
	struct ffs_replay done;

	if (options->has_limit)
		return fail(err, FSIMG_UNSUPPORTED, "an FFS journal has no serials to stop at");
	if (!ffs_roll_forward(fs, &done, err))
		return false;
	outcome->result = (struct fsimg_replay_result){
	    .changed = active, .replayed = done.blocks, .orphans_freed = done.freed_inodes};
	error_set(&outcome->end, FSIMG_OK, "%s",
	    active ? "the journal's head was reached" : "no journal is in use");
	return true;
}

static bool
has_softdep_journal(struct volume *vol)
{
	return ffs_has_softdep_journal(ffs_of(vol));
}

static bool
can_clean(const struct fsimg_clean_options *options, struct fsimg_error *err)
{
	return options->defragment ||
	    fail_advising(
		err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_DEFRAGMENT, "FFS has no segments to clean");
}

static bool
place_files(struct clean_job *job, struct fsimg_error *err)
{
	if (job->open_original == NULL)
		return ffs_defragment(ffs_of(job->vol), &job->mover, err);

	struct volume *original = job->open_original(job->mover.context, err);

	return original != NULL && ffs_lay_out(ffs_of(job->vol), original, &job->mover, err);
}

static bool
clean(struct clean_job *job, struct fsimg_error *err)
{
	return (job->vol->write != NULL || begin_change(job->vol, err)) && place_files(job, err) &&
	    (!job->options->zero || ffs_wipe(ffs_of(job->vol), &job->mover, err));
}

const struct format ffs_format = {
    .name = "FFS",
    .writes_in_place = true,
    .label_type = BSD_FFS,
    .probe = ffs_probe,
    .primary = ffs_primary,
    .sight = ffs_sight,
    .find_super = ffs_find_super,
    .open = open_volume,
    .reach_state = reach_state,
    .judge = ffs_judge,
    .infer = infer,
    .salvage = salvage,
    .snapshots = ffs_snapshots,
    .checkpoints = ffs_checkpoints,
    .path_history = ffs_path_history,
    .deleted_files = ffs_deleted_files,
    .is_writable = is_writable,
    .unlist_snapshots = unlist_snapshots,

    .begin_change = begin_change,
    .make_mark = ffs_make_mark,

    .roll_forward = roll_forward,
    .report_settings = ffs_report_settings,
    .tune = ffs_tune,
    .has_softdep_journal = has_softdep_journal,
    .can_clean = can_clean,
    .clean = clean,
    .trim = ffs_trim,
    .stamp = ffs_stamp,
    .size_limits = ffs_size_limits,
    .resize = ffs_resize_volume,
    .identity = &ffs_identity_ops,
    .check = &ffs_check_ops,
    .dump = &ffs_dump_ops,
    .build = &ffs_target_ops,
};
