/*
 * A former volume of another geometry has backup superblocks left. One of the same geometry has
 * none, but the new ones serve. Either way, once the newer volume is wiped, it is an ordinary
 * wreck.
 */
#include "image/former.h"

#include "image/candidates.h"
#include "image/formats.h"

#define QUICK_SEARCH_BYTES (256 * MIB)
#define QUICK_SEARCH_INODES 1000 /* on a fuller volume, a quick look makes no search */
#define SEARCH_STEP_BYTES (256 * MIB)
#define SEARCH_WITH_TRACE_BYTES (4096 * MIB)
#define LAYERS_MOST 4 /* of volumes over the chosen one */

/* A backup with one wrong field is no other volume, and neither is one from before a resize. */
static bool
is_former(const struct candidate *other, const struct evidence *newer)
{
	const struct evidence *theirs = &other->evidence;

	if (other->offset_bytes != 0 || theirs->found + theirs->has_root < 2)
		return false;
	if (theirs->id == newer->id)
		return theirs->shape != newer->shape && newer->missing == 0;
	return theirs->shape != newer->shape || theirs->size_bytes != newer->size_bytes;
}

/* Gives the sector of a superblock of the latest former volume, or 0. An `id` of 0 is any. */
static bool
find_backup(struct volume *newer, uint64_t id, uint64_t limit_bytes, uint64_t *sector,
    struct fsimg_error *err)
{
	const struct candidate ours = candidate_of(newer);
	struct device *dev = newer->uncached;
	candidate_list list = {0};
	int64_t latest = INT64_MIN;
	bool ok = true;

	*sector = 0;
	for (uint64_t at = 0; ok && *sector == 0 && at < min_u64(limit_bytes, dev->size_bytes);
	     at = device_next_data(dev, min_u64(at + SEARCH_STEP_BYTES, dev->size_bytes))) {
		list.count = 0;
		ok = candidates_find(
		    dev, (struct fsimg_range){at, SEARCH_STEP_BYTES}, &newer->listener, &list, err);
		for (size_t i = 0; i < list.count; i++) {
			const struct evidence *theirs = &list.items[i].evidence;

			if (is_former(&list.items[i], &ours.evidence) &&
			    (id == 0 || id == theirs->id) && theirs->time >= latest) {
				latest = theirs->time;
				*sector = theirs->superblock_offset / SECTOR_BYTES;
			}
		}
	}
	free(list.items);
	return ok;
}

bool
former_shows_through(struct device *dev, const struct fsimg_open_options *options, bool *is_found,
    struct fsimg_error *err)
{
	struct volume *vol = volume_peek(dev, options->superblock_sector, err);
	struct fsimg_info info;
	struct trace trace;
	uint64_t sector = 0;

	*is_found = false;
	if (vol == NULL)
		return false;
	vol->listener = options->listener;
	volume_describe(vol, &info);

	bool ok = vol->kind->identity->trace_former(vol, &trace, err) &&
	    (trace.is_found || info.inodes_used > QUICK_SEARCH_INODES ||
		find_backup(vol, 0, QUICK_SEARCH_BYTES, &sector, err));

	*is_found = ok && (trace.is_found || sector != 0);
	volume_close(vol);
	return ok;
}

static bool
wipe(struct volume *vol, bool with_contents, uint64_t spared_offset, struct fsimg_error *err)
{
	const struct identity_ops *identity = vol->kind->identity;
	range_list ranges = {0};
	bool ok = identity->list_superblocks(vol, &ranges, err) &&
	    (!with_contents || identity->list_contents(vol, &ranges, err));

	for (size_t i = 0; ok && i < ranges.count; i++) {
		struct fsimg_range range = ranges.items[i];

		range.length =
		    min_u64(range.length, sub_capped(vol->dev->size_bytes, range.offset));
		ok = range.length == 0 || range.offset == spared_offset ||
		    device_zero(vol->dev, range.length, range.offset, err);
	}
	free(ranges.items);
	return ok;
}

static bool
revive_from_backup(struct volume *newer, uint64_t sector, struct fsimg_error *err)
{
	struct volume *former = volume_peek(newer->uncached, sector, err);
	bool ok = former != NULL && wipe(newer, true, sector * SECTOR_BYTES, err) &&
	    former->kind->identity->revive(former, candidate_of(former).evidence.id, err);

	volume_close(former);
	return ok;
}

static bool
uncover_former(struct volume *newer, uint64_t sector, struct fsimg_error *err)
{
	const struct identity_ops *identity = newer->kind->identity;
	struct trace trace;

	if (!identity->trace_former(newer, &trace, err) ||
	    (sector == 0 && !trace.is_sure &&
		!find_backup(newer, trace.fits ? trace.id : 0,
		    trace.is_found ? SEARCH_WITH_TRACE_BYTES : UINT64_MAX, &sector, err)))
		return false;
	if (sector != 0)
		return revive_from_backup(newer, sector, err);
	if (!trace.is_found)
		return fail(err, FSIMG_NOT_FOUND, "no former volume shows through this one");
	return wipe(newer, true, UINT64_MAX, err) &&
	    (trace.fits ? identity->revive(newer, trace.id, err)
			: identity->revive_inferred(newer, err));
}

/* A repair must end with a volume that opens as the chosen one, though nobody asks for it. */
static bool
uncover_chosen(
    struct device *overlay, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct volume *vol = volume_peek(overlay, options->superblock_sector, err);

	if (vol == NULL)
		return false;

	const struct evidence chosen = candidate_of(vol).evidence;

	volume_close(vol);
	for (unsigned layer = 0; layer < LAYERS_MOST; layer++) {
		if ((vol = volume_peek(overlay, 0, err)) == NULL)
			return err->code == FSIMG_NOT_A_VOLUME || fsimg_is_loss(err);

		const struct candidate found = candidate_of(vol);
		bool is_other = found.evidence.superblock_offset != chosen.superblock_offset &&
		    !same_volume(&found.evidence, &chosen);
		bool ok = !is_other || wipe(vol, false, chosen.superblock_offset, err);

		volume_close(vol);
		if (!ok || !is_other)
			return ok;
		note(&options->listener,
		    "the superblocks of another volume (%s) give way to the chosen one",
		    fsimg_format_name(found.format));
	}
	return true;
}

static bool
uncover(struct device *overlay, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	if (!options->former)
		return options->superblock_sector == 0 || uncover_chosen(overlay, options, err);

	struct volume *newer = volume_peek(overlay, 0, err);

	if (newer == NULL)
		return false;
	newer->listener = options->listener;

	bool ok = uncover_former(newer, options->superblock_sector, err);

	volume_close(newer);
	return ok;
}

struct device *
overlay_uncovering(
    struct device *below, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct device *overlay = overlay_open(below, err);

	if (overlay == NULL || uncover(overlay, options, err))
		return overlay;
	device_close(overlay);
	return NULL;
}
