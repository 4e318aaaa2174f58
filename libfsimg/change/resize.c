/* Resizing: how large the volume is to be, and in which order it and its frame change. */
#include "change/clean.h"
#include "change/files.h"
#include "change/reframe.h"
#include "change/sound.h"
#include "disk/frame.h"
#include "image/survey.h"
#include "ufs/identity.h"
#include "ufs/walk.h"

#include <fsimg/resize.h>

struct outcome {
	struct fsimg_resize_result result;
	struct fsimg_sizes before, after;
};

struct job {
	struct fsimg_change *change;
	const struct fsimg_resize_options *options;
	struct map old_numbers;
	struct outcome *outcome;
	partition_list table;
	struct frame frame;
	struct size_limits limits;
	uint64_t taken_bytes;   /* by the volume as it was, and a journal after it */
	uint64_t size_bytes;    /* that the volume is given */
	bool is_fixed;          /* the image's size */
	struct reframe reframe; /* `tables` is NULL if the frame stays */
	range_list superblocks; /* of the volume as it was */
};

static const struct fsimg_listener *
listener_of(const struct job *job)
{
	return &job->change->handle.vol->listener;
}

static bool
has_gpt(const struct job *job)
{
	return job->frame.own != NULL && strcmp(job->table.items[0].scheme, "gpt") == 0;
}

static bool
commit_step(void *context, struct fsimg_error *err)
{
	return fsimg_change_commit(((struct job *)context)->change, err);
}

/* What is zeros already stays a hole. */
static bool
wipe_range(void *context, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	struct volume *vol = ((struct job *)context)->change->handle.vol;
	uint64_t end = offset + length;

	for (uint64_t at = offset, here; at < end; at += here) {
		if (!device_find_nonzero(vol->uncached, at, end, &at, err))
			return false;
		here = min_u64(end - at, MAX_BLOCK_BYTES - at % MAX_BLOCK_BYTES);
		if (!device_zero(vol->dev, here, at, err))
			return false;
	}
	return true;
}

static bool
survey(struct job *job, struct fsimg_error *err)
{
	struct fsimg_change *change = job->change;
	struct volume *vol = change->handle.vol;
	struct device *disk = change_disk(change);

	if (!vol->kind->size_limits(vol, &job->limits, err))
		return false;
	job->taken_bytes = vol->size_bytes + job->limits.trailing_bytes;

	struct fsimg_range volume = {change->handle.info.offset_bytes, job->taken_bytes};
	bool is_followed = *content_at(disk, volume.offset + volume.length) != 0;

	if (!survey_table(disk, &(struct fsimg_listener){0}, &job->table, err) ||
	    !frame_find(disk, &job->table, volume, is_followed, &job->frame, err) ||
	    !vol->kind->identity->list_superblocks(vol, &job->superblocks, err))
		return false;
	job->is_fixed = change->files != NULL ? change_files_have_fixed_size(change->files)
					      : change->image->ops->resize == NULL;
	job->outcome->before = job->outcome->after = (struct fsimg_sizes){vol->size_bytes,
	    job->frame.own == NULL ? 0 : job->frame.own->size_bytes, disk->size_bytes};
	job->outcome->result.least_bytes =
	    min_u64(round_up(job->limits.least_bytes, job->frame.sector_bytes), vol->size_bytes);
	return true;
}

static uint64_t
wanted_bytes(const struct job *job, const struct fsimg_resize_options *options)
{
	uint64_t now = job->outcome->before.volume_bytes;

	if (options->goal == FSIMG_RESIZE_LEAST)
		return job->outcome->result.least_bytes;
	if (options->goal == FSIMG_RESIZE_FILL)
		return max_u64(
		    now, min_u64(job->frame.fill_end - job->frame.start, job->limits.most_bytes));
	return add_capped(options->bytes, options->goal == FSIMG_RESIZE_BY ? now : 0);
}

static bool
choose_size(struct job *job, const struct fsimg_resize_options *options, struct fsimg_error *err)
{
	uint64_t now = job->outcome->before.volume_bytes, wanted = wanted_bytes(job, options);
	uint64_t least = job->outcome->result.least_bytes;

	job->size_bytes = wanted - wanted % job->frame.sector_bytes;
	if (wanted >= now)
		job->size_bytes = max_u64(job->size_bytes, now);
	if (job->size_bytes < least)
		return fail(err, FSIMG_NO_SPACE,
		    "%" PRIu64 " bytes are too few: the least size of this volume is %" PRIu64,
		    wanted, least);
	if (job->size_bytes > max_u64(now, job->limits.most_bytes))
		return fail_advising(err, FSIMG_LIMIT, FSIMG_ADVISE_CONVERT,
		    "with its format and geometry, the volume can have at most %" PRIu64 " bytes",
		    job->limits.most_bytes);
	if (options->goal == FSIMG_RESIZE_FILL && job->size_bytes == job->limits.most_bytes)
		note(listener_of(job),
		    "its format and geometry allow no more than %" PRIu64 " bytes",
		    job->limits.most_bytes);
	return true;
}

static bool
plan_reframe(struct job *job, uint64_t end, struct fsimg_error *err)
{
	const struct frame *frame = &job->frame;
	struct reframe *reframe = &job->reframe;

	*reframe = (struct reframe){.tables = overlay_open(change_disk(job->change), err),
	    .end = end,
	    .room_bytes = end - frame->start,
	    .grows = end > min_u64(frame->end, job->outcome->before.image_bytes)};
	if (reframe->tables == NULL ||
	    !frame_move_end(frame, reframe->tables, end, job->is_fixed, err))
		return false;
	job->outcome->after.image_bytes = reframe->tables->size_bytes;
	job->outcome->after.partition_bytes = frame->own == NULL ? 0 : reframe->room_bytes;
	return true;
}

static bool
plan_smaller_frame(struct job *job, uint64_t end, struct fsimg_error *err)
{
	struct frame *frame = &job->frame;

	if (!job->is_fixed &&
	    !frame_judge_unfilled(
		change_disk(job->change), frame, frame->start + job->taken_bytes, err))
		return false;
	if (*frame->stops_shrinking == '\0' && !job->is_fixed)
		return plan_reframe(job, end, err);
	note(listener_of(job), "the %s keeps its size: %s",
	    frame->own != NULL ? "partition" : "image",
	    *frame->stops_shrinking != '\0' ? frame->stops_shrinking : "its end cannot be moved");
	return true;
}

/* A volume that is asked to grow never makes its frame smaller. */
static bool
plan_frame(struct job *job, struct fsimg_error *err)
{
	const struct frame *frame = &job->frame;
	const struct fsimg_sizes *before = &job->outcome->before;
	uint64_t needed =
	    job->size_bytes == before->volume_bytes ? job->taken_bytes : job->size_bytes;
	uint64_t end = round_up(frame->start + needed, frame->sector_bytes);
	uint64_t room_end = min_u64(frame->end, before->image_bytes);

	if (frame->start + job->size_bytes > room_end) {
		if (*frame->stops_growing != '\0')
			return fail(err, FSIMG_NO_SPACE,
			    "%s, so the volume can have at most %" PRIu64 " bytes",
			    frame->stops_growing, room_end - frame->start);
		if (frame->end > before->image_bytes)
			return fail(err, FSIMG_DAMAGED,
			    "the image is cut short: partition %s runs past the end of it",
			    frame->own->name);
		return plan_reframe(job, end, err);
	}
	return end >= room_end || job->options->goal == FSIMG_RESIZE_FILL ||
	    job->options->goal == FSIMG_RESIZE_BY ||
	    wanted_bytes(job, job->options) > before->volume_bytes ||
	    plan_smaller_frame(job, end, err);
}

/* A backup GPT goes to the image's end, however far from it the volume stays. */
static void
note_overwriting(const struct job *job)
{
	const struct frame *frame = &job->frame;
	bool moves_gpt = job->reframe.tables != NULL && has_gpt(job);

	if (frame->stray != 0 && (moves_gpt || frame->stray < frame->start + job->size_bytes))
		note(listener_of(job),
		    "other data follows the volume, at byte %" PRIu64
		    ", and growing may overwrite it",
		    frame->stray);
}

/* Gives the volume its new room on the overlay, and has the next commit make that real. */
static bool
enter_frame(struct job *job, struct fsimg_error *err)
{
	struct fsimg_change *change = job->change;
	struct device *overlay = change->handle.dev, *window = overlay->below;
	uint64_t room_bytes = job->reframe.room_bytes;

	change->reframe = &job->reframe;
	if (job->reframe.grows)
		window->size_bytes =
		    min_u64(room_bytes, window->below->size_bytes - job->frame.start);
	return device_resize(overlay, room_bytes, err) && change_reopen(change, err);
}

/* The volume is about to lie over it, and a search must not find it there. */
static bool
wipe_backup_gpt(struct job *job, struct fsimg_error *err)
{
	const struct frame *frame = &job->frame;

	if (!has_gpt(job))
		return true;

	struct fsimg_range old =
	    gpt_backup_place(change_disk(job->change), job->table.items[0].sector_bytes);
	uint64_t end = old.offset + old.length, inside_end = min_u64(end, job->reframe.end);
	uint64_t outside = max_u64(old.offset, job->reframe.end);
	struct fsimg_range new =
	    gpt_backup_place(job->reframe.tables, job->table.items[0].sector_bytes);

	return old.offset < frame->end ||
	    ((old.offset >= inside_end ||
		 wipe_range(job, inside_end - old.offset, old.offset - frame->start, err)) &&
		(outside >= min_u64(end, new.offset) ||
		    device_zero(
			job->reframe.tables, min_u64(end, new.offset) - outside, outside, err)));
}

/*
 * Where the image goes on, old superblocks would describe a volume that is no more. An old journal,
 * and what rounding leaves in a smaller frame, would pass for other data the next time.
 */
static bool
wipe_remains(struct job *job, struct fsimg_error *err)
{
	const struct fsimg_volume *handle = &job->change->handle;
	uint64_t old_bytes = job->outcome->before.volume_bytes, new_bytes = handle->vol->size_bytes;
	uint64_t start = job->reframe.tables != NULL ? new_bytes : max_u64(old_bytes, new_bytes);
	uint64_t end = min_u64(job->taken_bytes, handle->dev->size_bytes);

	if (new_bytes != old_bytes && start < end && !wipe_range(job, end - start, start, err))
		return false;
	for (size_t i = 0; i < job->superblocks.count; i++) {
		struct fsimg_range old = job->superblocks.items[i];

		if (old.offset >= new_bytes &&
		    fits_within(old.offset, old.length, handle->dev->size_bytes) &&
		    !wipe_range(job, old.length, old.offset, err))
			return false;
	}
	return commit_step(job, err);
}

static bool
name_if_renumbered(void *context, struct walk_step *step, struct fsimg_error *err)
{
	const struct job *job = context;
	const struct map_entry *old = map_find(&job->old_numbers, step->inode->inumber);

	(void)err;
	if (old != NULL)
		job->options->renumbered(job->options->context, step->path, old->number, old->key);
	return true;
}

static bool
name_renumbered(struct job *job, struct fsimg_error *err)
{
	struct volume *vol = job->change->handle.vol;
	struct inode root;

	return job->old_numbers.count == 0 || job->options->renumbered == NULL ||
	    (inode_read_linked(vol, FSIMG_ROOT_INO, &root, err) &&
		walk_tree(vol, &root, "/", name_if_renumbered, job, NULL, err));
}

/* What a shrink cuts off is gone for good without a journal, so its result is checked first. */
static bool
carry_out(struct job *job, struct fsimg_error *err)
{
	struct fsimg_change *change = job->change;
	struct mover mover = {.context = job,
	    .commit = commit_step,
	    .wipe = wipe_range,
	    .old_numbers = &job->old_numbers};
	uint64_t now = job->outcome->before.volume_bytes;
	bool moves_frame = job->reframe.tables != NULL, grows = job->reframe.grows;

	note_overwriting(job);
	if (moves_frame && grows && !(enter_frame(job, err) && wipe_backup_gpt(job, err)))
		return false;

	struct volume *vol = change->handle.vol;

	if ((job->size_bytes != now && !vol->kind->resize(vol, job->size_bytes, &mover, err)) ||
	    !(moves_frame && !grows ? enter_frame(job, err) : change_reopen(change, err)) ||
	    ((job->size_bytes < now || (moves_frame && !grows)) &&
		!(change_require_sound(change, err) || fail_within(err, "at the smaller size"))))
		return false;
	job->outcome->after.volume_bytes = change->handle.vol->size_bytes;
	job->outcome->result.moved_bytes = mover.moved_bytes;
	return name_renumbered(job, err) && commit_step(job, err) && wipe_remains(job, err);
}

static bool
resize(struct job *job, const struct fsimg_resize_options *options, struct fsimg_error *err)
{
	struct fsimg_change *change = job->change;
	struct device *window = change->handle.dev->below;
	uint64_t window_bytes = window->size_bytes;
	struct fsimg_error ignored;

	if (change_roll_forward(change, err) && change_require_sound(change, err) &&
	    survey(job, err) && choose_size(job, options, err) && plan_frame(job, err) &&
	    carry_out(job, err))
		return true;
	if (change->reframe != NULL || change->info.dry_run)
		window->size_bytes = window_bytes;
	change->reframe = NULL;
	change->broken |= !change_discard(change, &ignored);
	if (err->code == FSIMG_DAMAGED && job->size_bytes != 0)
		change_name_suspects(change, NULL);
	return false;
}

static bool
can_resize(const struct fsimg_change *change, const struct fsimg_resize_options *options,
    struct fsimg_error *err)
{
	const struct format *kind = change->handle.vol->kind;

	if (options->goal > FSIMG_RESIZE_FILL)
		return fail(err, FSIMG_INVALID, "there is no such goal");
	return change_is_possible(change, err) &&
	    (kind->resize != NULL ||
		fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CONVERT,
		    "%s cannot be resized in place", kind->name));
}

struct fsimg_resize_result *
fsimg_resize(struct fsimg_change *change, const struct fsimg_resize_options *options,
    struct fsimg_error *err)
{
	struct fsimg_resize_options how = {0};
	struct outcome *outcome = allocate(1, sizeof(*outcome), err);
	struct job job = {.change = change, .options = &how, .outcome = outcome};
	bool ok = outcome != NULL && copy_options(&how, sizeof(how), options, err) &&
	    can_resize(change, &how, err) && fsimg_change_commit(change, err) &&
	    change_reopen(change, err) && resize(&job, &how, err);

	device_close(job.reframe.tables);
	free(job.table.items);
	map_free(&job.old_numbers);
	free(job.superblocks.items);
	if (!ok) {
		free(outcome);
		return NULL;
	}
	outcome->result.before = &outcome->before;
	outcome->result.after = &outcome->after;
	return &outcome->result;
}
