/* Bringing back a past state, or one path of it. */
#include "change/change.h"
#include "edit/restore.h"
#include "io/device/overlay.h"
#include "ufs/content.h"

#include <fsimg/check.h>
#include <fsimg/rollback.h>

/* `dev` is the overlay, or what lies below it. Close the handle's volume, and not the handle. */
static bool
open_state(const struct fsimg_change *change, struct device *dev, const struct fsimg_past *past,
    bool quietly, struct fsimg_volume *state, struct fsimg_error *err)
{
	const struct format *kind = change->handle.vol->kind;

	*state = (struct fsimg_volume){.options = change->handle.options, .dev = dev};
	if (kind->roll_back == NULL)
		return fail_no_past(kind, err);
	state->options.listener.note = NULL;
	if ((state->vol = volume_open(dev, &state->options, err)) == NULL)
		return false;
	if (!quietly)
		state->options.listener = change->handle.vol->listener;
	state->options.state = past->state;
	state->options.serial = past->serial;
	state->options.time = past->time;
	if (past->state != FSIMG_CHECKPOINT &&
	    !kind->reach_state(&state->vol, &state->dev, &state->options, err))
		return false;
	volume_describe(state->vol, &state->info);
	return !state->vol->is_stand_in ||
	    fail_advising(err, FSIMG_NOT_FOUND, FSIMG_ADVISE_LIST_CHECKPOINTS,
		"that state is not in the log, and serial %" PRIu64
		", the newest before it, may have other files",
		state->info.serial);
}

/* After a crash, the log is rolled forward first, so that the newest states are kept too. */
static bool
open_target(struct fsimg_change *change, const struct fsimg_past *past, struct fsimg_volume *target,
    struct fsimg_error *err)
{
	struct device *overlay = change->handle.dev;

	if (!open_state(change, overlay, past, false, target, err) ||
	    !change_roll_forward(change, err))
		return false;
	if (overlay_is_empty(overlay))
		return true;

	struct fsimg_past same = {.state = FSIMG_AT_SERIAL, .serial = target->info.serial};

	volume_close(target->vol);
	return open_state(change, overlay, &same, true, target, err) &&
	    (target->info.serial == same.serial ||
		fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_LIST_CHECKPOINTS,
		    "serial %" PRIu64 " is no checkpoint, and only rolling forward reaches it",
		    same.serial));
}

static void
keep_first_problem(void *context, const struct fsimg_problem *problem)
{
	struct fsimg_error *first = context;

	if (problem->kind->severity != FSIMG_NOTE && first->code == FSIMG_OK)
		error_set(first, FSIMG_DAMAGED,
		    "that state is not sound, so it was not brought back (%s)", problem->message);
}

static bool
check_result(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_error first = {0};
	struct fsimg_check_options options = {
	    .size = sizeof(options), .context = &first, .found = keep_first_problem};

	if (!change_reopen(change, err) || !fsimg_check(&change->handle, &options, err) ||
	    !change_begin(change, err))
		return false;
	if (first.code != FSIMG_OK) {
		*err = first;
		return false;
	}

	struct volume *vol = change->handle.vol;

	if (vol->kind->has_room != NULL && !vol->kind->has_room(vol))
		note(&vol->listener,
		    "warning: the volume must be cleaned before a kernel can write to it");
	return true;
}

/* What is lost of the state that is left behind is no loss of the rollback's. */
static bool
compare(struct fsimg_change *change, fsimg_difference_visitor *visit, void *context,
    struct fsimg_error *err)
{
	struct fsimg_volume before;
	bool ok = open_state(change, change->handle.dev->below,
		      &(struct fsimg_past){.state = FSIMG_LATEST}, true, &before, err) &&
	    fsimg_diff(&before, &change->handle, visit, context, &ignored_losses, err);

	volume_close(before.vol);
	return ok || fsimg_is_loss(err);
}

static bool
roll_back(struct fsimg_change *change, const struct fsimg_past *past, uint64_t *serial,
    struct fsimg_error *err)
{
	struct fsimg_volume target;
	bool ok = open_target(change, past, &target, err) &&
	    (require_whole(target.vol, "/", past->losses, err) ||
		fail_within(err, "serial %" PRIu64, target.info.serial)) &&
	    target.vol->kind->roll_back(change->handle.vol, target.vol, err);

	*serial = target.info.serial;
	volume_close(target.vol);
	return ok && check_result(change, err);
}

bool
fsimg_rollback(struct fsimg_change *change, const struct fsimg_past *past,
    fsimg_difference_visitor *visit, void *context, uint64_t *serial, struct fsimg_error *err)
{
	struct fsimg_past ours = {0};
	struct fsimg_error ignored;

	if (!copy_options(&ours, sizeof(ours), past, err) || !change_is_possible(change, err) ||
	    !fsimg_change_commit(change, err) || !change_reopen(change, err))
		return false;
	if (roll_back(change, &ours, serial, err) &&
	    (visit == NULL || compare(change, visit, context, err)))
		return true;
	change->broken |= !change_discard(change, &ignored);
	return false;
}

/* Below the overlay, the transaction's own writes cannot have gone over it. */
static bool
turn_to(struct fsimg_editor *editor, const struct fsimg_past *past, struct fsimg_error *err)
{
	struct fsimg_change *change = editor->change;
	struct attempt *attempt = &editor->attempt;
	const struct fsimg_open_options *last = &attempt->past_options;
	struct fsimg_volume state;

	if (attempt->past != NULL && last->state == past->state && last->serial == past->serial &&
	    last->time == past->time)
		return true;

	bool ok = open_state(change, change->handle.dev->below, past, false, &state, err);

	volume_close(attempt->past);
	attempt->past = state.vol;
	attempt->past_options = state.options;
	return ok;
}

bool
fsimg_edit_restore(struct fsimg_editor *editor, const struct fsimg_past *past, const char *path,
    struct fsimg_error *err)
{
	struct fsimg_past ours = {0};
	bool ok = step_begin(editor, err) && copy_options(&ours, sizeof(ours), past, err) &&
	    turn_to(editor, &ours, err);

	editor->needs_past |= ok;
	ok = ok && require_whole(editor->attempt.past, path, ours.losses, err) &&
	    restore_path(editor, editor->attempt.past, path, err);
	return step_end(editor, ok, path, err);
}
