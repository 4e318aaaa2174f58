/* A change on a device: its volume, and its commits. */
#include "change/change.h"

#include "change/files.h"
#include "change/reframe.h"
#include "image/candidates.h"
#include "image/locate.h"
#include "io/device/read_retry.h"
#include "io/device/write_counter.h"
#include "io/undo/apply.h"

bool
change_is_writable(const struct fsimg_change *change, struct fsimg_error *err)
{
	const struct fsimg_info *info = &change->handle.info;
	const struct volume *vol = change->handle.vol;

	if (vol->kind->is_writable != NULL && !vol->kind->is_writable(vol, err))
		return false;
	if (info->truncated)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_SALVAGE,
		    "the image is cut short: it has %" PRIu64 " of the volume's %" PRIu64
		    " bytes, so it cannot be changed",
		    change->handle.dev->size_bytes, info->size_bytes);
	return true;
}

bool
change_is_possible(const struct fsimg_change *change, struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;

	return change_is_writable(change, err) &&
	    (vol->kind->may_change == NULL || vol->kind->may_change(vol, err));
}

static void
describe(struct fsimg_volume *handle)
{
	uint64_t offset_bytes = handle->info.offset_bytes;

	volume_describe(handle->vol, &handle->info);
	handle->info.offset_bytes = offset_bytes;
}

/* Each device becomes `handle->dev` as it is made, so that closing finds them all. */
static bool
stack(struct fsimg_volume *handle, struct device *top)
{
	if (top != NULL)
		handle->dev = top;
	return top != NULL;
}

static bool
open_volume(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_volume *handle = &change->handle;

	handle->options.state = FSIMG_CHECKPOINT;
	if (!stack(handle, handle->retry = read_retry_open(change->image, FSIMG_IO, err)) ||
	    !stack(handle, write_counter_open(handle->dev, &change->stats, err)) ||
	    !stack(handle,
		locate_for_change(
		    handle->dev, &handle->options, &handle->info.offset_bytes, err)) ||
	    (handle->vol = volume_open(handle->dev, &handle->options, err)) == NULL)
		return false;
	describe(handle);
	return volume_is_certain(handle->vol, err) &&
	    (change->info.dry_run || change_is_writable(change, err));
}

bool
change_use_journal(struct fsimg_change *change, struct device *journal, struct fsimg_error *err)
{
	const struct fsimg_volume *handle = &change->handle;
	struct fsimg_range volume = {handle->info.offset_bytes, handle->dev->size_bytes};

	change->journal =
	    undo_new(journal, change->image->size_bytes, volume, handle->vol->now, err);
	return change->journal != NULL;
}

struct fsimg_change *
change_open(struct device *image, struct device *journal, const struct fsimg_open_options *which,
    bool dry_run, struct fsimg_error *err)
{
	struct fsimg_change *change = allocate(1, sizeof(*change), err);

	if (change == NULL)
		return NULL;
	change->image = change->handle.lent = image;
	change->info = (struct fsimg_change_info){.dry_run = dry_run, .stats = &change->stats};
	if (copy_options(&change->handle.options, sizeof(change->handle.options), which, err) &&
	    open_volume(change, err) &&
	    (journal == NULL || change_use_journal(change, journal, err)))
		return change;
	fsimg_all_read(&change->handle, err); /* if not, that is the cause to give */
	fsimg_change_close(change);
	return NULL;
}

bool
change_reopen(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_volume *handle = &change->handle;
	struct fsimg_open_options quiet = handle->options;

	quiet.listener.note = NULL;

	struct volume *vol = volume_open(handle->dev, &quiet, err);

	if (vol == NULL)
		return false;
	vol->listener = handle->vol->listener;
	vol->now = handle->vol->now;
	volume_close(handle->vol);
	handle->vol = vol;
	describe(handle);
	return true;
}

/* A write that is still on its way would land on the overlay after it was cleared. */
bool
change_discard(struct fsimg_change *change, struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;
	struct fsimg_error ignored;

	if (vol->write != NULL && vol->write->drain != NULL)
		vol->write->drain(vol, &ignored);
	overlay_clear(change->handle.dev);
	return change_reopen(change, err);
}

bool
change_begin(struct fsimg_change *change, struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;

	return vol->write != NULL ||
	    (change_is_writable(change, err) && vol->kind->begin_change(vol, err));
}

/* Adds to the error what became of the image. */
static bool
take_back(struct fsimg_change *change, uint64_t size_bytes, struct fsimg_error *err)
{
	struct fsimg_error ignored;

	if (change->journal == NULL)
		return false;
	if (undo_retract(change->journal, change_disk(change), size_bytes, &ignored)) {
		error_append(err, "; what had been written of this step was taken back");
		return false;
	}
	error_append(err, "; the change is half written");
	error_advise(err, ADVICE(FSIMG_ADVISE_FINISH_OR_UNDO));
	return false;
}

static bool
write_steps(struct fsimg_change *change, const step_list *steps, struct fsimg_error *err)
{
	struct device *overlay = change->handle.dev, *disk = change_disk(change);
	struct undo_journal *journal = change->journal;
	uint64_t size_bytes = disk->size_bytes;

	if (journal != NULL && !undo_append(journal, disk, steps, err))
		return false;
	if (!transaction_write(disk, steps, &change->handle.options.listener, err))
		return take_back(change, size_bytes, err);
	if (change->reframe != NULL)
		overlay->below->size_bytes = change->reframe->room_bytes;
	overlay_clear(overlay);
	if (journal == NULL)
		return true;
	journal->status.applied++;
	journal->status.in_doubt = false;
	return undo_store_status(journal, err) ||
	    fail_within(err, "this step was written, but not marked as done");
}

/* A log is safe by the order of its writes. What is overwritten must be marked meanwhile. */
static bool
plan_steps(
    struct fsimg_change *change, struct mark *mark, step_list *steps, struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;
	struct device *overlay = change->handle.dev;
	struct fsimg_range last[MAX_COMMIT_RANGES];

	if (change->is_unmarked)
		return transaction_plan(overlay, NULL, 0, steps, err);
	if (vol->kind->make_mark != NULL)
		return vol->kind->make_mark(vol, overlay->below, mark, err) &&
		    transaction_plan_marked(overlay, mark, steps, err);
	return transaction_plan(overlay, last, vol->kind->commit_order(vol, last), steps, err);
}

/* The volume's own steps are set apart from those before and after them. */
static bool
plan_reframed(
    struct fsimg_change *change, struct mark *mark, step_list *steps, struct fsimg_error *err)
{
	if (!reframe_plan_before(change->reframe, steps, err))
		return false;

	size_t first = steps->count;

	if (!overlay_is_empty(change->handle.dev) && !plan_steps(change, mark, steps, err))
		return false;
	if (first > 0 && first < steps->count)
		steps->items[first].after_barrier = true;
	return reframe_plan_after(change->reframe, change->journal != NULL, steps, err);
}

static bool
write_overlay(struct fsimg_change *change, struct fsimg_error *err)
{
	struct mark mark;
	step_list steps = {0};
	bool ok =
	    (change->reframe != NULL ? plan_reframed : plan_steps)(change, &mark, &steps, err) &&
	    write_steps(change, &steps, err);

	free(steps.items);
	return ok;
}

bool
fsimg_change_commit(struct fsimg_change *change, struct fsimg_error *err)
{
	if (change->broken)
		return fail(err, FSIMG_INVALID, "an earlier commit failed");
	if (!fsimg_all_read(&change->handle, err))
		return false;
	if (overlay_is_empty(change->handle.dev) && change->reframe == NULL)
		return true;
	change->broken = !change->info.dry_run && !write_overlay(change, err);
	if (change->broken)
		return false;
	change->reframe = NULL;
	change->info.commits++;
	if (change->journal != NULL && change->files != NULL)
		change->info.journal_path = change_files_kept_journal(change->files);
	return true;
}

bool
fsimg_change_finish(struct fsimg_change *change, struct fsimg_error *err)
{
	return fsimg_change_commit(change, err) &&
	    (change->journal == NULL || !undo_is_in_effect(change->journal) ||
		undo_flush(change->journal, err)) &&
	    (change->files == NULL || change_files_finish(change->files, err));
}

struct fsimg_volume *
fsimg_change_volume(struct fsimg_change *change)
{
	describe(&change->handle);
	return &change->handle;
}

const struct fsimg_change_info *
fsimg_change_info(const struct fsimg_change *change)
{
	return &change->info;
}

void
fsimg_change_close(struct fsimg_change *change)
{
	if (change == NULL)
		return;
	volume_close(change->handle.vol);
	device_close_down_to(change->handle.dev, change->image);
	change_files_close(change->files, change->journal);
	undo_close(change->journal);
	free(change);
}
