/* The transactions of an editor. */
#include "change/change.h"
#include "change/clean.h"
#include "change/sound.h"
#include "edit/editor.h"
#include "io/device/overlay.h"

/* Forgets what was not committed. If even that fails, nothing more may be. */
static void
roll_back(struct fsimg_editor *editor)
{
	struct fsimg_error ignored;

	names_forget_all(&editor->names);
	if (!change_discard(editor->change, &ignored))
		editor->change->broken = true;
}

/* What a crash left may go away with the replay. */
static bool
require_sound(struct fsimg_editor *editor, struct fsimg_error *err)
{
	struct fsimg_change *change = editor->change;
	struct soundness verdict;

	if (!change_examine(change, &verdict, err))
		return false;
	if (verdict.problems == 0)
		return true;
	editor->must_replay = true;

	bool ok = change_roll_forward(change, err)
	    ? overlay_is_empty(change->handle.dev) || change_examine(change, &verdict, err)
	    : fsimg_is_loss(err);

	roll_back(editor);
	return ok && soundness_suffices(&verdict, err);
}

struct fsimg_editor *
fsimg_edit_open(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_editor *editor = allocate(1, sizeof(*editor), err);

	if (editor == NULL)
		return NULL;
	editor->change = change;

	/* A failed transaction drops all that is not committed, which must then be its own work. */
	if (change_is_possible(change, err) && fsimg_change_commit(change, err) &&
	    require_sound(editor, err))
		return editor;
	fsimg_edit_close(editor);
	return NULL;
}

void
fsimg_edit_close(struct fsimg_editor *editor)
{
	if (editor != NULL)
		names_forget_all(&editor->names);
	free(editor);
}

bool
fsimg_edit_set_time(struct fsimg_editor *editor, int64_t seconds, struct fsimg_error *err)
{
	struct volume *vol = editor->change->handle.vol;

	if (seconds < 0 || (vol->pointer_bytes == 4 && seconds > INT32_MAX))
		return fail(err, FSIMG_INVALID, "this volume's own time cannot be %s",
		    seconds < 0 ? "before 1970" : "after 2038");
	vol->now = seconds;
	editor->has_time = true;
	return true;
}

/* Whether a kernel could write to the volume without waiting for a cleaner. */
static bool
has_room(const struct fsimg_editor *editor)
{
	struct volume *vol = editor->change->handle.vol;

	return vol->kind->has_room == NULL || vol->kind->has_room(vol);
}

/*
 * A kernel waits for ever on an LFS volume without room. So only a transaction that cleaning could
 * not help, and that takes no space or frees some, may dip into the reserve.
 */
static bool
leaves_room(const struct fsimg_editor *editor, bool last_chance, struct fsimg_error *err)
{
	struct volume *vol = editor->change->handle.vol;
	const struct attempt *attempt = &editor->attempt;

	if (has_room(editor))
		return true;
	if (last_chance &&
	    (!attempt->takes_space || (attempt->frees_space && vol->kind->may_use_reserve(vol))))
		return true;
	return fail(err, FSIMG_NO_SPACE, "only the cleaner's reserve is left");
}

static bool
catch_up(struct fsimg_editor *editor, struct fsimg_error *err)
{
	return !editor->must_replay || change_roll_forward(editor->change, err);
}

static bool
commit(struct fsimg_editor *editor, struct fsimg_error *err)
{
	if (!fsimg_change_commit(editor->change, err))
		return false;
	if (editor->must_replay)
		note(&editor->change->handle.vol->listener,
		    "the volume had crashed, and is rolled forward with this change");
	editor->must_replay = false;
	return true;
}

static bool
stage_work(struct fsimg_editor *editor, fsimg_edit_work *work, void *context, bool last_chance,
    struct fsimg_error *err)
{
	struct fsimg_change *change = editor->change;

	if (!catch_up(editor, err))
		return false;

	struct volume *vol = editor->names.vol = change->handle.vol;
	bool drops = editor->drops_snapshots && vol->kind->unlist_snapshots != NULL;

	if (drops)
		vol->kind->unlist_snapshots(vol);
	if (!change_begin(change, err))
		return false;
	editor->attempt.active = true;
	if ((vol->kind->has_softdep_journal != NULL && vol->kind->has_softdep_journal(vol) &&
		!softdep_journal_find(editor, &editor->attempt.softdep_journal, err)) ||
	    (drops && !remove_snapshots(editor, err)) || !work(context, editor, err) ||
	    !fsimg_edit_end_entries(editor, err) || !softdep_journal_is_intact(editor, err))
		return false;
	return editor->attempt.steps == 1 /* just that last one */ ||
	    (stage_checkpoint(vol, err) && leaves_room(editor, last_chance, err));
}

static bool
attempt_work(struct fsimg_editor *editor, fsimg_edit_work *work, void *context, bool last_chance,
    struct fsimg_error *err)
{
	bool ok = stage_work(editor, work, context, last_chance, err) && commit(editor, err);

	if (ok)
		attempt_report_unkept(editor);
	else
		roll_back(editor);
	attempt_free(&editor->attempt);
	return ok;
}

/* A cleaner that finds no room to work in has done what it can. */
static bool
clean_segments(struct fsimg_editor *editor, bool all, struct fsimg_error *err)
{
	struct volume *vol = editor->change->handle.vol;
	struct fsimg_clean_options options = {
	    .size = sizeof(options), .clean_segments = all ? 0 : vol->kind->segments_wanted(vol)};

	if (!catch_up(editor, err) || !commit(editor, err)) {
		roll_back(editor);
		return false;
	}
	if (change_reopen(editor->change, err) &&
	    change_clean(editor->change, NULL, &options, NULL, err) &&
	    change_reopen(editor->change, err))
		return true;
	editor->cleaner_met_damage = err->code == FSIMG_DAMAGED;
	return err->code == FSIMG_NO_SPACE && !editor->change->broken;
}

/* The transaction stands, whatever becomes of this. */
static void
refill_reserve(struct fsimg_editor *editor)
{
	struct fsimg_error why;

	if (has_room(editor))
		return;
	if (!clean_segments(editor, false, &why))
		note_advising(&editor->change->handle.vol->listener, error_advice(&why),
		    "cannot clean: %s", why.message);
	if (!has_room(editor))
		note(&editor->change->handle.vol->listener,
		    "warning: the volume is too full for a kernel to write to");
}

static bool
clean_and_work(struct fsimg_editor *editor, fsimg_edit_work *work, void *context, bool all,
    struct fsimg_error *err)
{
	return clean_segments(editor, all, err) && attempt_work(editor, work, context, all, err);
}

/* Cleaning overwrites the past states in the log, which a transaction that fails must not cost. */
static bool
rehearse(struct fsimg_editor *editor, fsimg_edit_work *work, void *context, bool all,
    struct fsimg_error *err)
{
	struct fsimg_change *change = editor->change;
	const struct fsimg_change_info info = change->info;
	const struct fsimg_listener listener = change->handle.vol->listener;
	bool must_replay = editor->must_replay;

	change->info.dry_run = true;
	change->handle.vol->listener.note = NULL;

	bool ok = clean_and_work(editor, work, context, all, err);

	roll_back(editor);
	change->info = info;
	change->handle.vol->listener = listener;
	editor->must_replay = must_replay;
	return ok && !change->broken;
}

static bool
lacks_segments(const struct fsimg_editor *editor, const struct fsimg_error *err)
{
	return err->code == FSIMG_NO_SPACE && editor->change->handle.vol->kind->has_room != NULL &&
	    !editor->change->broken;
}

static bool
work_after_cleaning(
    struct fsimg_editor *editor, fsimg_edit_work *work, void *context, struct fsimg_error *err)
{
	if (editor->needs_past)
		return fail_within(
		    err, "no room without cleaning, which could overwrite what is to be restored");

	bool all = !rehearse(editor, work, context, false, err);

	if (all && !(lacks_segments(editor, err) && rehearse(editor, work, context, true, err)))
		return lacks_segments(editor, err) && fail_within(err, "the volume is full");
	if (!editor->has_cleaned && !editor->change->info.dry_run)
		note(&editor->change->handle.vol->listener,
		    "cleaning to make room, which overwrites some of the volume's history");
	editor->has_cleaned = true;
	if (!clean_and_work(editor, work, context, all, err))
		return false;
	if (all)
		refill_reserve(editor);
	return true;
}

bool
fsimg_edit_transact(
    struct fsimg_editor *editor, fsimg_edit_work *work, void *context, struct fsimg_error *err)
{
	const struct fsimg_change_info *info = &editor->change->info;

	/* A failed attempt makes a dry run forget its earlier transactions. */
	bool may_retry = !(info->dry_run && info->commits > 0);

	if (editor->attempt.active || editor->change->broken)
		return fail(err, FSIMG_INVALID, "%s",
		    editor->attempt.active ? "transactions do not nest"
					   : "an earlier commit failed");
	editor->cleaner_met_damage = editor->needs_past = false;

	bool ok = attempt_work(editor, work, context, false, err) ||
	    (may_retry && lacks_segments(editor, err) &&
		work_after_cleaning(editor, work, context, err));

	editor->drops_snapshots = false;
	if (editor->cleaner_met_damage)
		change_name_suspects(editor->change, NULL);
	return ok;
}
