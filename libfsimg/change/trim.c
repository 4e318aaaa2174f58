#include "change/clean.h"
#include "change/sound.h"

/* What is about to go may be the only good copy of a block, so checksums are tested too. */
struct fsimg_trim_result *
fsimg_trim(struct fsimg_change *change, struct fsimg_error *err)
{
	struct fsimg_trim_result *result = allocate(1, sizeof(*result), err);

	if (result != NULL && change_is_possible(change, err) && fsimg_change_commit(change, err) &&
	    change_reopen(change, err) && change_require_verified(change, err) &&
	    change_trim(change, result, err) && change_reopen(change, err))
		return result;
	free(result);
	return NULL;
}
