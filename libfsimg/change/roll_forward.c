#include "change/change.h"
#include "ffs/wapbl/replay.h"
#include "lfs/log/replay.h"

#include <fsimg/replay.h>

struct replay {
	struct fsimg_replay_result result;
	struct fsimg_error end;
};

static bool
roll_lfs(struct fsimg_change *change, const struct fsimg_replay_options *options,
    struct replay *replay, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(change->handle.vol);
	uint64_t start = fs->sb.serial, limit = options->has_limit ? options->to_serial : WHOLE_LOG;
	struct roll_forward done;

	if (limit < start)
		return fail(err, FSIMG_INVALID,
		    "serial %" PRIu64 " lies before the checkpoint, which has %" PRIu64
		    "; '--at %" PRIu64 "' reads an earlier state",
		    limit, start, limit);
	if (!lfs_roll_forward(fs, limit, &done, err))
		return false;
	replay->result = (struct fsimg_replay_result){
	    .changed = done.changed,
	    .replayed = done.tail.committed,
	    .left_out = sub_capped(done.tail.last_serial, start + done.tail.committed),
	    .checkpoint_serial = start,
	    .serial = start + done.tail.committed,
	    .orphans_freed = done.orphans_freed,
	};
	replay->end = done.tail.why;
	if (limit < done.tail.last_serial)
		error_set(&replay->end, FSIMG_OK,
		    "stopped as asked; the log goes on to serial %" PRIu64, done.tail.last_serial);
	return true;
}

static bool
roll_ffs(struct fsimg_change *change, const struct fsimg_replay_options *options,
    struct replay *replay, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(change->handle.vol);
	bool active = wapbl_is_active(fs);
	struct ffs_replay done;

	if (options->has_limit)
		return fail(err, FSIMG_UNSUPPORTED, "an FFS journal has no serials to stop at");
	if (!ffs_roll_forward(fs, &done, err))
		return false;
	replay->result = (struct fsimg_replay_result){
	    .changed = active, .replayed = done.blocks, .orphans_freed = done.freed_inodes};
	error_set(&replay->end, FSIMG_OK, "%s",
	    active ? "the journal's head was reached" : "no journal is in use");
	return true;
}

static bool
roll(struct fsimg_change *change, const struct fsimg_replay_options *options, struct replay *replay,
    struct fsimg_error *err)
{
	return (fsimg_is_lfs(change->handle.vol->format) ? roll_lfs : roll_ffs)(
		   change, options, replay, err) &&
	    change_reopen(change, err);
}

bool
change_roll_forward(struct fsimg_change *change, struct fsimg_error *err)
{
	struct replay replay = {0};

	return change->handle.vol->format == FSIMG_LFS_V1 ||
	    roll(change, &(struct fsimg_replay_options){0}, &replay, err);
}

static void
count_loss(void *context, const struct fsimg_loss *loss)
{
	(void)loss;
	++*(uint64_t *)context;
}

static bool
pass_by(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	(void)context;
	(void)entry;
	(void)err;
	return true;
}

static bool
report_losses(
    struct fsimg_volume *volume, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct fsimg_file *root = fsimg_file_open(volume, "/", false, err);
	bool ok = root != NULL && fsimg_walk(root, "/", pass_by, NULL, losses, err);

	fsimg_file_close(root);
	return ok;
}

/* What could not be read before the replay is no loss unless it still cannot. */
static bool
compare(struct fsimg_change *change, const struct fsimg_replay_options *options,
    struct fsimg_error *err)
{
	struct fsimg_volume before = change->handle;
	uint64_t unreadable = 0;
	struct fsimg_losses losses = {&unreadable, count_loss};

	before.options.listener.note = NULL;
	before.dev = change->handle.dev->below;
	before.vol = volume_open(before.dev, &before.options, err);

	bool ok = before.vol != NULL &&
	    fsimg_diff(&before, &change->handle, options->visit, options->context, &losses, err);

	volume_close(before.vol);
	if (!ok && !fsimg_is_loss(err))
		return false;
	if (ok && unreadable == 0)
		return true;
	note(&change->handle.options.listener,
	    "part of the tree cannot be compared, so more paths may have changed");
	return options->losses == NULL || report_losses(&change->handle, options->losses, err);
}

struct fsimg_replay_result *
fsimg_roll_forward(struct fsimg_change *change, const struct fsimg_replay_options *options,
    struct fsimg_error *err)
{
	struct fsimg_replay_options how;
	struct replay *replay = allocate(1, sizeof(*replay), err);

	if (replay != NULL && copy_options(&how, sizeof(how), options, err) &&
	    change_is_possible(change, err) && roll(change, &how, replay, err) &&
	    (how.visit == NULL || !replay->result.changed || compare(change, &how, err))) {
		replay->result.end_reason = replay->end.message;
		return &replay->result;
	}
	free(replay);
	return NULL;
}
