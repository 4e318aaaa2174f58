/* When to clean, how much, and in which order the kinds of cleaning go. */
#include "lfs/accounts.h"
#include "lfs/clean/clean.h"

/* With fewer clean segments than this, the cleaner has nowhere to copy to. */
#define LEAST_CLEAN_SEGMENTS 2

/* Cleaning goes this far beyond the need, so that the next transactions need none. */
#define SPARE_SEGMENTS 16

bool
lfs_volume_has_room(struct volume *vol)
{
	return lfs_has_room(&lfs_of(vol)->sb);
}

bool
lfs_may_use_reserve(struct volume *vol)
{
	const struct lfs_super *sb = &lfs_of(vol)->sb;

	return sb->bfree > 0 && sb->nclean >= LEAST_CLEAN_SEGMENTS;
}

uint64_t
lfs_segments_wanted(struct volume *vol)
{
	const struct lfs_super *sb = &lfs_of(vol)->sb;

	return 2 * max_u64(sb->nclean, lfs_reserved_segments(sb)) + SPARE_SEGMENTS;
}

bool
lfs_run_cleaner(struct clean_job *job, struct fsimg_error *err)
{
	const struct fsimg_clean_options *options = job->options;
	uint64_t wanted = options->clean_segments == 0 ? EVERY_SEGMENT : options->clean_segments;
	struct cleaner cleaner;
	bool ok = cleaner_open(&cleaner, lfs_of(job->vol), &job->mover, err);

	cleaner.is_scratch_copy = job->open_original != NULL;
	cleaner.ignores_checksums = options->force;

	/* The faulty segments go after cleaning, which makes room, and before the final layout. */
	ok = ok && (options->defragment || lfs_clean(&cleaner, options->policy, wanted, 0, err)) &&
	    (!options->force || lfs_vacate_faulty(&cleaner, err)) &&
	    (!options->defragment || lfs_defragment(&cleaner, err)) &&
	    (!options->zero || lfs_wipe(&cleaner, err));
	cleaner_close(&cleaner);
	return ok;
}
