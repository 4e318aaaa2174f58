#include "change/change.h"

#include <fsimg/replay.h>

static bool
roll(struct fsimg_change *change, const struct fsimg_replay_options *options,
    struct replay_outcome *replay, struct fsimg_error *err)
{
	return change->handle.vol->kind->roll_forward(change->handle.vol, options, replay, err) &&
	    change_reopen(change, err);
}

bool
change_roll_forward(struct fsimg_change *change, struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;
	struct replay_outcome replay = {0};

	return (vol->kind->is_writable != NULL && !vol->kind->is_writable(vol, err)) ||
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
	struct replay_outcome *replay = allocate(1, sizeof(*replay), err);

	if (replay != NULL && copy_options(&how, sizeof(how), options, err) &&
	    change_is_possible(change, err) && roll(change, &how, replay, err) &&
	    (how.visit == NULL || !replay->result.changed || compare(change, &how, err))) {
		replay->result.end_reason = replay->end.message;
		return &replay->result;
	}
	free(replay);
	return NULL;
}
