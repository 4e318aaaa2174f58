#include "change/clean.h"

#include "change/files.h"
#include "ffs/clean/defrag.h"
#include "lfs/clean/clean.h"

#include <fsimg/check.h>
#include <stdio.h>

/* The cleaner recounts, and needs no summary; and it is the cure for a lack of segments. */
static const char *const harmless_problems[] = {
    "lfs-next-segment",
    "lfs-superblock-counter",
    "lfs-segment-counts",
    "lfs-block-unlisted",
    "lfs-inode-unlisted",
};

struct verdict {
	const struct fsimg_listener *listener;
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
		note(verdict->listener, "%s: %s", loss.path, loss.reason);
}

static void
judge_problem(void *context, const struct fsimg_problem *problem)
{
	struct verdict *verdict = context;

	if (problem->kind->severity == FSIMG_NOTE)
		return;
	if (strcmp(problem->kind->id, "lfs-data-checksum") == 0) {
		name_suspect(verdict, problem);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(harmless_problems); i++) {
		if (strcmp(problem->kind->id, harmless_problems[i]) == 0) {
			verdict->harmless++;
			return;
		}
	}
	if (verdict->serious++ == 0)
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

	verdict->listener = &change->handle.vol->listener;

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

	if (change->broken || !fsimg_is_lfs(change->handle.vol->format))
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

	if (!examine(
		change, options->force && fsimg_is_lfs(change->handle.vol->format), &verdict, err))
		return false;
	if (verdict.serious > 0)
		return fail(err, FSIMG_DAMAGED,
		    "the volume is damaged, so nothing was moved; run 'lfstool fsck' (the first "
		    "problem of %" PRIu64 ": %s)",
		    verdict.serious, verdict.first.message);
	if (verdict.harmless > 0)
		note(&change->handle.vol->listener,
		    "some summaries or counters are wrong, which does not hinder this; run "
		    "'lfstool fsck' afterwards");
	return true;
}

struct job {
	struct fsimg_change *change;
	struct device *original;
	const struct fsimg_clean_options *options;
	struct mover mover;
	uint64_t zeros_waiting_bytes;
};

static bool
commit_step(void *context, struct fsimg_error *err)
{
	struct job *job = context;

	job->zeros_waiting_bytes = 0;
	return fsimg_change_commit(job->change, err);
}

/* Zeros go through the overlay only for a journal that is kept, so that undo brings all back. */
static bool
wipe_range(void *context, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	struct job *job = context;
	const struct fsimg_change *change = job->change;
	struct device *image = change->handle.dev->below;
	uint64_t end = offset + length;

	if (change->info.dry_run)
		return true;
	if (change->journal == NULL ||
	    (change->files != NULL && change_files_kept_journal(change->files) == NULL))
		return device_zero(image, length, offset, err);
	for (uint64_t at = offset, here; (at = device_next_data(image, at)) < end; at += here) {
		here = min_u64(end - at, MIB);
		job->zeros_waiting_bytes += here;
		if (!device_zero(change->handle.vol->dev, here, at, err) ||
		    (job->zeros_waiting_bytes >= STEP_BYTES && !commit_step(job, err)))
			return false;
	}
	return true;
}

static bool
clean_lfs(struct job *job, struct fsimg_error *err)
{
	const struct fsimg_clean_options *options = job->options;
	uint64_t wanted = options->clean_segments == 0 ? EVERY_SEGMENT : options->clean_segments;
	struct cleaner cleaner;
	bool ok = cleaner_open(&cleaner, lfs_of(job->change->handle.vol), &job->mover, err);

	cleaner.is_scratch_copy = job->original != NULL;
	cleaner.ignores_checksums = options->force;

	/* The faulty segments go after cleaning, which makes room, and before the final layout. */
	ok = ok && (options->defragment || lfs_clean(&cleaner, options->policy, wanted, 0, err)) &&
	    (!options->force || lfs_vacate_faulty(&cleaner, err)) &&
	    (!options->defragment || lfs_defragment(&cleaner, err)) &&
	    (!options->zero || lfs_wipe(&cleaner, err));
	cleaner_close(&cleaner);
	return ok;
}

static bool
lay_out_copy(struct job *job, struct fsimg_error *err)
{
	struct fsimg_open_options options = job->change->handle.options;

	options.state = FSIMG_LATEST;
	options.listener.note = NULL;

	struct fsimg_volume *original = handle_open(job->original, &options, err);
	bool ok = original != NULL &&
	    ffs_lay_out(ffs_of(job->change->handle.vol), original->vol, &job->mover, err);

	fsimg_close(original);
	return ok;
}

static bool
defragment_ffs(struct job *job, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(job->change->handle.vol);

	return change_begin(job->change, err) &&
	    (job->original != NULL ? lay_out_copy(job, err)
				   : ffs_defragment(fs, &job->mover, err)) &&
	    (!job->options->zero || ffs_wipe(fs, &job->mover, err));
}

bool
change_clean(struct fsimg_change *change, struct device *original,
    const struct fsimg_clean_options *options, uint64_t *moved_bytes, struct fsimg_error *err)
{
	struct job job = {change, original, options, {&job, commit_step, wipe_range, 0}, 0};
	bool ok = commit_step(&job, err) &&
	    (fsimg_is_lfs(change->handle.vol->format) ? clean_lfs : defragment_ffs)(&job, err) &&
	    commit_step(&job, err);
	struct fsimg_error ignored;

	if (moved_bytes != NULL)
		*moved_bytes = job.mover.moved_bytes;

	/* Half a step must never be committed by a later call. */
	if (!ok && !change_discard(change, &ignored))
		change->broken = true;
	return ok;
}

bool
fsimg_clean(struct fsimg_change *change, const struct fsimg_clean_options *options,
    uint64_t *moved_bytes, struct fsimg_error *err)
{
	struct device *original =
	    change->files == NULL ? NULL : change_files_original(change->files);
	struct fsimg_clean_options how;

	if (moved_bytes != NULL)
		*moved_bytes = 0;
	if (!copy_options(&how, sizeof(how), options, err) || !change_is_possible(change, err))
		return false;
	if (!how.defragment && !fsimg_is_lfs(change->handle.vol->format))
		return fail(err, FSIMG_UNSUPPORTED,
		    "FFS has no segments to clean; 'lfstool defrag-clean' defragments it");
	if (!change_roll_forward(change, err) || !refuse_damage(change, &how, err))
		return false;
	if (change_clean(change, original, &how, moved_bytes, err))
		return true;
	if (err->code == FSIMG_DAMAGED && !how.force)
		change_name_suspects(change, how.suspects);
	return false;
}
