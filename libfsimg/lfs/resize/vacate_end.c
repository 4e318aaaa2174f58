/* Emptying the end of a volume that is to shrink. */
#include "lfs/build/geometry.h"
#include "lfs/clean/clean.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "lfs/resize/resize.h"

struct search {
	struct lfs *fs;
	uint64_t kept_segments;
	struct log_cursor cursor;
	segment_list victims;
};

/* A kernel's cleaner follows the summaries out of a segment, and must not be led off the disk. */
static bool
leads_past_end(struct search *search, uint64_t segment, uint64_t partials)
{
	uint64_t end = segment_start(search->fs, search->kept_segments);

	log_seek_segment(&search->cursor, segment);
	while (partials-- > 0 && log_next(&search->cursor)) {
		if (search->cursor.partial.summary.next >= end)
			return true;
	}
	return false;
}

static bool
add_if_in_the_way(
    void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct search *search = context;

	if (use == NULL)
		return false;
	if (use->nbytes == 0 && segment != search->fs->update->log.segment)
		return true;
	return (segment < search->kept_segments && !leads_past_end(search, segment, use->nsums)) ||
	    vector_push(&search->victims, segment, err);
}

/*
 * First the whole volume is cleaned, with the end as room to work in, until what is in use would
 * leave the smaller one its free segments.
 */
static bool
vacate(struct cleaner *cleaner, const struct lfs_super *sb, struct search *search,
    struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	uint64_t wanted = fs->segment_count - sb->nseg + sb->minfreeseg +
	    div_up(lfs_spare_bytes(fs, sb->nseg), segment_bytes(fs));

	if (!lfs_clean(cleaner, FSIMG_GREEDY, wanted, 0, err))
		return false;
	cleaner->reserved_start = sb->nseg;
	cleaner->reserved_end = fs->segment_count;
	if (!cleaner_find_room(cleaner, err) || !seguse_scan(fs, add_if_in_the_way, search, err))
		return false;
	return search->victims.count > 0
	    ? lfs_vacate_all(cleaner, &search->victims, err)
	    : fs->update->releasing.count == 0 || cleaner_end_step(cleaner, err);
}

bool
vacate_end(struct lfs *fs, const struct lfs_super *sb, struct mover *mover, struct fsimg_error *err)
{
	struct search search = {.fs = fs, .kept_segments = sb->nseg};
	struct cleaner cleaner;

	/*
	 * The cleaner reuses segments that a checkpoint before an uncommitted replay still needs.
	 */
	if (!mover->commit(mover->context, err) || !log_cursor_open(&search.cursor, fs, err))
		return false;

	bool ok = cleaner_open(&cleaner, fs, mover, err) && vacate(&cleaner, sb, &search, err);

	cleaner_close(&cleaner);
	log_cursor_close(&search.cursor);
	free(search.victims.items);
	return ok;
}
