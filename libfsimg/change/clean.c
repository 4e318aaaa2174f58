#include "change/clean.h"

#include "change/eraser.h"
#include "change/files.h"
#include "check/check.h"

#include <fsimg/check.h>
#include <stdio.h>

struct verdict {
	const struct volume *vol;
	const struct fsimg_losses *suspects;
	struct map named; /* by inode number */
	uint64_t serious, harmless;
	struct fsimg_error first;
};

static void
name_suspect(struct verdict *verdict, const struct fsimg_problem *problem)
{
	struct fsimg_error ignored;
	char number[32];
	struct fsimg_loss loss = {.ino = problem->ino,
	    .path = problem->path == NULL ? number : problem->path,
	    .reason = "may be damaged: it lies in a partial segment with a wrong data checksum"};

	if (map_find(&verdict->named, problem->ino) != NULL)
		return;
	map_add(&verdict->named, problem->ino, &ignored); /* at worst, it is named twice */
	snprintf(number, sizeof(number), "inode %" PRIu64, problem->ino);
	if (verdict->suspects != NULL && verdict->suspects->lost != NULL)
		verdict->suspects->lost(verdict->suspects->context, &loss);
	else
		note(&verdict->vol->listener, "%s: %s", loss.path, loss.reason);
}

static void
judge_problem(void *context, const struct fsimg_problem *problem)
{
	struct verdict *verdict = context;
	const struct check_ops *ops = verdict->vol->kind->check;

	if (problem->kind->severity == FSIMG_NOTE)
		return;

	enum hindrance hindrance =
	    ops->hindrance == NULL ? STOPS_CLEANING : ops->hindrance(problem_of(problem->kind));

	if (hindrance == DOUBTS_DATA)
		name_suspect(verdict, problem);
	else if (hindrance == ALLOWS_CLEANING)
		verdict->harmless++;
	else if (verdict->serious++ == 0)
		error_set(&verdict->first, FSIMG_DAMAGED, "%s", problem->message);
}

static bool
examine(
    struct fsimg_change *change, bool read_data, struct verdict *verdict, struct fsimg_error *err)
{
	struct fsimg_check_options options = {.size = sizeof(options),
	    .context = verdict,
	    .found = judge_problem,
	    .read_data = read_data};

	verdict->vol = change->handle.vol;

	bool ok = fsimg_check(fsimg_change_volume(change), &options, err);

	map_free(&verdict->named);
	return ok;
}

/* The failure may have dropped a roll-forward that was not committed. */
void
change_name_suspects(struct fsimg_change *change, const struct fsimg_losses *suspects)
{
	struct verdict verdict = {.suspects = suspects};
	struct fsimg_error ignored;

	if (change->broken || !change->handle.vol->kind->has_data_checksums)
		return;
	if (change_roll_forward(change, &ignored))
		examine(change, true, &verdict, &ignored);
	if (!change_discard(change, &ignored))
		change->broken = true;
}

static bool
refuse_damage(
    struct fsimg_change *change, const struct fsimg_clean_options *options, struct fsimg_error *err)
{
	struct verdict verdict = {.suspects = options->suspects};

	if (!examine(change, options->force && change->handle.vol->kind->has_data_checksums,
		&verdict, err))
		return false;
	if (verdict.serious > 0)
		return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_CHECK,
		    "the volume is damaged, so nothing was moved (the first "
		    "problem of %" PRIu64 ": %s)",
		    verdict.serious, verdict.first.message);
	if (verdict.harmless > 0)
		note_advising(&change->handle.vol->listener, ADVICE(FSIMG_ADVISE_CHECK_AFTERWARDS),
		    "some summaries or counters are wrong, which does not hinder this");
	return true;
}

struct job {
	struct fsimg_change *change;
	struct device *original;
	struct fsimg_volume *opened_original;
	struct eraser eraser;
};

static bool
commit_step(void *context, struct fsimg_error *err)
{
	struct job *job = context;

	job->eraser.is_stamped |= !overlay_is_empty(job->change->handle.dev);
	return fsimg_change_commit(job->change, err);
}

static bool
wipe_range(void *context, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return eraser_wipe(&((struct job *)context)->eraser, length, offset, err);
}

static bool
patch_range(
    void *context, const uint8_t *data, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return eraser_patch(&((struct job *)context)->eraser, data, length, offset, err);
}

static struct volume *
open_original(void *context, struct fsimg_error *err)
{
	struct job *job = context;
	struct fsimg_open_options options = job->change->handle.options;

	options.state = FSIMG_LATEST;
	options.listener.note = NULL;
	job->opened_original = handle_open(job->original, &options, err);
	return job->opened_original == NULL ? NULL : job->opened_original->vol;
}

/* Trims if there are no options. */
static bool
run_job(struct fsimg_change *change, struct device *original,
    const struct fsimg_clean_options *options, struct fsimg_trim_result *result,
    struct fsimg_error *err)
{
	const struct format *kind = change->handle.vol->kind;
	struct job job = {.change = change,
	    .original = original,
	    .eraser = {.change = change, .room_bytes = UINT64_MAX}};
	struct clean_job work = {change->handle.vol, options,
	    {&job, commit_step, wipe_range, patch_range, 0, NULL},
	    original == NULL ? NULL : open_original};
	bool ok = ((options != NULL && !options->zero) || eraser_open(&job.eraser, err)) &&
	    commit_step(&job, err) && (options == NULL ? kind->trim : kind->clean)(&work, err);
	struct fsimg_error ignored;

	ok = eraser_close(&job.eraser, ok, err);
	fsimg_close(job.opened_original);
	*result = (struct fsimg_trim_result){job.eraser.erased_bytes, work.mover.moved_bytes};

	/* Half a step must never be committed by a later call. */
	if (!ok && !change_discard(change, &ignored))
		change->broken = true;
	return ok;
}

bool
change_clean(struct fsimg_change *change, struct device *original,
    const struct fsimg_clean_options *options, uint64_t *moved_bytes, struct fsimg_error *err)
{
	struct fsimg_trim_result result;
	bool ok = run_job(change, original, options, &result, err);

	if (moved_bytes != NULL)
		*moved_bytes = result.moved_bytes;
	return ok;
}

static struct device *
original_of(const struct fsimg_change *change)
{
	return change->files == NULL ? NULL : change_files_original(change->files);
}

bool
change_trim(struct fsimg_change *change, struct fsimg_trim_result *result, struct fsimg_error *err)
{
	return run_job(change, original_of(change), NULL, result, err);
}

bool
fsimg_clean(struct fsimg_change *change, const struct fsimg_clean_options *options,
    uint64_t *moved_bytes, struct fsimg_error *err)
{
	const struct format *kind = change->handle.vol->kind;
	struct fsimg_clean_options how;

	if (moved_bytes != NULL)
		*moved_bytes = 0;
	if (!copy_options(&how, sizeof(how), options, err) || !change_is_possible(change, err))
		return false;
	if (kind->can_clean != NULL && !kind->can_clean(&how, err))
		return false;
	if (!change_roll_forward(change, err) || !refuse_damage(change, &how, err))
		return false;
	if (change_clean(change, original_of(change), &how, moved_bytes, err))
		return true;
	if (err->code == FSIMG_DAMAGED && !how.force)
		change_name_suspects(change, how.suspects);
	return false;
}
