/* A repair: rounds of check and fix on a change's overlay, until the check is clean. */
#include "api/check.h"
#include "change/change.h"
#include "check/plan.h"

static bool
run_round(struct fsimg_change *change, struct plan *plan, bool *is_clean,
    struct fsimg_census *census, struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;
	const struct check_ops *ops = vol->kind->check;
	struct check check;
	bool ok =
	    check_run(&check, vol, ops, false, err) && plan_round(plan, &check, is_clean, err);

	*census = check.census;
	check_release(&check);
	return ok;
}

static bool
run_rounds(struct fsimg_change *change, struct plan *plan, struct fsimg_census *census,
    struct fsimg_error *err)
{
	for (bool is_clean; run_round(change, plan, &is_clean, census, err);) {
		if (is_clean)
			return true;

		/* The volume must be clean as others will open it, not just from a chosen backup.
		 */
		change->handle.options.superblock_sector = 0;
		if (!change_reopen(change, err))
			break;
	}
	return false;
}

static bool
repair(struct fsimg_change *change, struct plan *plan, struct fsimg_census *census,
    struct fsimg_error *err)
{
	struct volume *vol = change->handle.vol;
	const struct check_ops *ops = vol->kind->check;
	uint64_t addr = 0;
	bool needs_tidying = ops->needs_tidying != NULL && ops->needs_tidying(vol, &addr);

	if (!run_rounds(change, plan, census, err))
		return false;
	return !needs_tidying ||
	    (ops->tidy(change->handle.vol, addr, err) && change_reopen(change, err) &&
		run_rounds(change, plan, census, err));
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
	uint64_t superblock_sector = change->handle.options.superblock_sector;
	struct plan plan = {.gravest = gravest};
	struct fsimg_check_options options;
	struct fsimg_census census;

	if (!copy_options(&options, sizeof(options), given, err))
		return false;
	options.read_data = false;

	bool ok = repair(change, &plan, &census, err);

	ok = fsimg_all_read(&change->handle, err) && ok;
	if (ok)
		plan_deliver(&plan, &options);
	if (ok && options.counted != NULL)
		options.counted(options.context, &census);
	plan_free(&plan);
	if (!ok)
		change->handle.options.superblock_sector = superblock_sector;
	return ok || give_up(change, &options, err);
}
