/* A repair: rounds of check and fix on a change's overlay, until the check is clean. */
#include "change/repair.h"

#include "api/check.h"
#include "change/change.h"
#include "change/replaced.h"
#include "check/plan.h"
#include "io/device/rescue_map.h"

#define COPY_BYTES (64 * KIB)

struct repair {
	struct fsimg_change *change;
	struct plan plan;
	struct check check; /* the latest */

	/* The volume as it was, and how it was opened. */
	struct device *before;
	struct fsimg_open_options opening;

	/* As it was once its log had been followed to the end; NULL if there was no need to. */
	struct device *caught_up;

	struct replaced replaced;
};

static void
end_check(struct repair *repair)
{
	check_release(&repair->check);
	repair->check = (struct check){0};
}

/* Sets `*state` to a device that keeps what the change holds by now. */
static bool
remember_state(const struct repair *repair, struct device **state, struct fsimg_error *err)
{
	struct device *overlay = repair->change->handle.dev;
	uint8_t bytes[COPY_BYTES];
	range_list held = {0};

	device_close(*state);
	*state = overlay_open(overlay->below, err);

	bool ok = *state != NULL && overlay_ranges(overlay, &held, err);

	for (size_t i = 0; ok && i < held.count; i++) {
		uint64_t end = held.items[i].offset + held.items[i].length;

		for (uint64_t at = held.items[i].offset; ok && at < end; at += COPY_BYTES) {
			size_t length = min_u64(COPY_BYTES, end - at);

			ok = device_read(overlay, bytes, length, at, err) &&
			    device_write(*state, bytes, length, at, err);
		}
	}
	free(held.items);
	return ok;
}

static bool
has_only_followed_log(const struct repair *repair)
{
	return !repair->change->handle.vol->kind->writes_in_place &&
	    !repair->plan.has_moved_files && plan_met_damage(&repair->plan);
}

/* Leaves the check that found the volume clean. */
static bool
run_rounds(struct repair *repair, struct fsimg_error *err)
{
	struct fsimg_volume *handle = &repair->change->handle;
	bool is_clean;

	while (check_handle(&repair->check, handle, false, err) &&
	    plan_round(&repair->plan, &repair->check, &is_clean, err)) {
		if (is_clean)
			return true;
		end_check(repair);

		/* It must be clean as others will open it, and not just from a chosen backup. */
		handle->options.superblock_sector = 0;
		if (handle->vol->write != NULL)
			handle->options.ifile_addr = 0; /* the new checkpoint has taken it over */
		if (!change_reopen(repair->change, err) ||
		    (has_only_followed_log(repair) &&
			!remember_state(repair, &repair->caught_up, err)))
			break;
	}
	return false;
}

static bool
make_clean(struct repair *repair, struct fsimg_error *err)
{
	struct fsimg_change *change = repair->change;
	const struct check_ops *ops = change->handle.vol->kind->check;
	uint64_t addr = 0;
	bool needs_tidying = repair->plan.gravest == FSIMG_DAMAGE && ops->needs_tidying != NULL &&
	    ops->needs_tidying(change->handle.vol, &addr);

	if (!run_rounds(repair, err))
		return false;
	if (!needs_tidying)
		return true;
	end_check(repair);
	return ops->tidy(change->handle.vol, addr, err) && change_reopen(change, err) &&
	    run_rounds(repair, err);
}

bool
open_as_reader(struct device **dev, struct fsimg_open_options options, struct volume **vol,
    struct fsimg_error *err)
{
	options.state = FSIMG_LATEST;
	options.ifile_addr = 0;
	options.listener.note = NULL;
	*vol = volume_open(*dev, &options, err);
	if (*vol != NULL && (*vol)->kind->reach_state(vol, dev, &options, err))
		return true;
	volume_close(*vol);
	*vol = NULL;
	return fsimg_is_loss(err);
}

static bool
conclude(struct repair *repair, struct fsimg_error *err)
{
	struct device *before = repair->before, *caught_up = repair->caught_up;
	struct earlier_states earlier = {.replaced = repair->replaced.vol};
	bool has_chosen_ifile = repair->opening.ifile_addr != 0;
	bool ok = (!plan_met_damage(&repair->plan) && !has_chosen_ifile) ||
	    open_as_reader(&before, repair->opening, &earlier.seen, err);

	if (ok && !has_chosen_ifile && caught_up != NULL &&
	    (earlier.seen == NULL || earlier.seen->outdated))
		ok = open_as_reader(
		    &caught_up, repair->change->handle.options, &earlier.logged, err);
	ok = ok && plan_conclude(&repair->plan, earlier, &repair->check, err);
	volume_close(earlier.seen);
	volume_close(earlier.logged);
	device_close_down_to(before, repair->before);
	device_close_down_to(caught_up, repair->caught_up);
	return ok;
}

static bool
run(struct repair *repair, struct fsimg_error *err)
{

	return remember_state(repair, &repair->before, err) && make_clean(repair, err) &&
	    conclude(repair, err);
}

/* Delivers the findings of one that has succeeded. */
static void
finish(struct repair *repair, bool has_succeeded, const struct fsimg_check_options *options)
{
	struct fsimg_census census = repair->check.census;

	end_check(repair);
	device_close(repair->before);
	device_close(repair->caught_up);
	if (has_succeeded)
		plan_deliver(&repair->plan, options);
	if (has_succeeded && options->counted != NULL)
		options->counted(options->context, &census);
	plan_free(&repair->plan);
}

/* Whether it is the volume that stopped the repair, and not the host or the user. */
static bool
is_beyond_repair(const struct fsimg_error *err)
{
	return err->code != FSIMG_NO_MEMORY && err->code != FSIMG_IO &&
	    err->code != FSIMG_INTERRUPTED;
}

static bool
give_up(
    struct fsimg_change *change, const struct fsimg_check_options *options, struct fsimg_error *err)
{
	struct fsimg_error cause = *err;

	if (!change_discard(change, err) ||
	    (is_beyond_repair(&cause) && !fsimg_check(&change->handle, options, err)))
		return false;
	*err = cause;
	if (is_beyond_repair(&cause))
		err->code = FSIMG_DAMAGED;
	return false;
}

bool
fsimg_repair(struct fsimg_change *change, enum fsimg_severity gravest,
    const struct fsimg_check_options *given, struct fsimg_error *err)
{
	struct repair repair = {
	    .change = change, .opening = change->handle.options, .plan.gravest = gravest};
	struct fsimg_check_options options;

	if (!copy_options(&options, sizeof(options), given, err))
		return false;
	if (gravest < FSIMG_DAMAGE && change->handle.options.ifile_addr != 0)
		return fail(err, FSIMG_INVALID,
		    "only a full repair can take another Ifile, since files may be lost");
	options.read_data = false;

	bool ok = replaced_open(&repair.replaced, change, &change->handle.options, err) &&
	    run(&repair, err) &&
	    (!repair.opening.former ||
		replaced_wipe_traces(&repair.replaced, change->handle.dev, err));

	replaced_close(&repair.replaced);

	ok = fsimg_all_read(&change->handle, err) && ok;
	finish(&repair, ok, &options);
	if (!ok) {
		change->handle.options.superblock_sector = repair.opening.superblock_sector;
		change->handle.options.ifile_addr = repair.opening.ifile_addr;
		return give_up(change, &options, err);
	}

	/*
	 * Nothing in use is unread any more, and the journal must save the very bytes of the image.
	 */
	rescue_map_lift(change->handle.dev);
	return true;
}

bool
repair_for_reading(
    struct fsimg_volume *handle, const struct fsimg_check_options *options, struct fsimg_error *err)
{
	const struct volume *vol = handle->vol;

	if (vol->kind->is_writable != NULL && !vol->kind->is_writable(vol, err))
		return false;
	if (handle->info.truncated)
		return fail(err, FSIMG_UNSUPPORTED, "the image is cut short");

	struct fsimg_change trial = {.handle = *handle, .info.dry_run = true};
	struct repair repair = {
	    .change = &trial, .opening = handle->options, .plan.gravest = FSIMG_DAMAGE};

	trial.handle.dev = overlay_open(handle->dev, err);
	if (trial.handle.dev == NULL)
		return false;

	bool ok = change_reopen(&trial, err) && run(&repair, err);

	finish(&repair, ok, options);
	*handle = trial.handle;
	return ok;
}
