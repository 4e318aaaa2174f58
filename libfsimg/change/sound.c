#include "change/sound.h"

#include <inttypes.h>

static void
weigh_problem(void *context, const struct fsimg_problem *problem)
{
	struct soundness *verdict = context;

	if (problem->kind->severity == FSIMG_NOTE)
		return;
	verdict->problems++;
	if (problem->kind->severity > verdict->worst) {
		verdict->worst = problem->kind->severity;
		error_set(&verdict->first, FSIMG_DAMAGED, "%s", problem->message);
		if (problem->ino != 0)
			error_prefix(&verdict->first, "inode %" PRIu64, problem->ino);
	}
}

static bool
examine(
    struct fsimg_change *change, bool read_data, struct soundness *verdict, struct fsimg_error *err)
{
	struct fsimg_check_options options = {.size = sizeof(options),
	    .context = verdict,
	    .found = weigh_problem,
	    .read_data = read_data};

	*verdict = (struct soundness){0};
	return fsimg_check(fsimg_change_volume(change), &options, err);
}

bool
change_examine(struct fsimg_change *change, struct soundness *verdict, struct fsimg_error *err)
{
	return examine(change, false, verdict, err);
}

bool
soundness_suffices(const struct soundness *verdict, struct fsimg_error *err)
{
	if (verdict->problems == 0)
		return true;
	return fail_advising(err, FSIMG_DAMAGED,
	    verdict->worst == FSIMG_DAMAGE ? FSIMG_ADVISE_REPAIR : FSIMG_ADVISE_PREEN,
	    "the volume %s, so it was not changed (%s)",
	    verdict->worst == FSIMG_DAMAGE ? "is damaged" : "was not cleanly unmounted",
	    verdict->first.message);
}

bool
change_require_sound(struct fsimg_change *change, struct fsimg_error *err)
{
	struct soundness verdict;

	return change_examine(change, &verdict, err) && soundness_suffices(&verdict, err);
}

bool
change_require_verified(struct fsimg_change *change, struct fsimg_error *err)
{
	struct soundness verdict;

	return examine(change, change->handle.vol->kind->has_data_checksums, &verdict, err) &&
	    soundness_suffices(&verdict, err);
}
