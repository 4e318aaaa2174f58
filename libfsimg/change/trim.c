#include "change/clean.h"

#include <fsimg/check.h>
#include <fsimg/trim.h>

static void
keep_first_problem(void *context, const struct fsimg_problem *problem)
{
	struct fsimg_error *first = context;

	if (problem->kind->severity != FSIMG_NOTE && first->code == FSIMG_OK)
		error_set_advising(first, FSIMG_DAMAGED, FSIMG_ADVISE_CHECK,
		    "the volume does not check clean, so nothing was erased (%s)",
		    problem->message);
}

/* What is about to go may be the only good copy of a block, so checksums are tested too. */
static bool
require_clean(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_error first = {0};
	struct fsimg_check_options options = {.size = sizeof(options),
	    .context = &first,
	    .found = keep_first_problem,
	    .read_data = change->handle.vol->kind->has_data_checksums};

	if (!fsimg_check(&change->handle, &options, err) || !fsimg_all_read(&change->handle, err))
		return false;
	if (first.code != FSIMG_OK)
		*err = first;
	return first.code == FSIMG_OK;
}

struct fsimg_trim_result *
fsimg_trim(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_trim_result *result = allocate(1, sizeof(*result), err);

	if (result != NULL && change_is_possible(change, err) && fsimg_change_commit(change, err) &&
	    change_reopen(change, err) && require_clean(change, err) &&
	    change_trim(change, result, err) && change_reopen(change, err))
		return result;
	free(result);
	return NULL;
}
