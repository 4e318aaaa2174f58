/*
 * A former volume of another geometry has backup superblocks left. One of the same geometry has
 * none, but the new ones serve. Either way, once the newer volume is wiped, it is an ordinary
 * wreck.
 */
#include "image/former.h"

#include "disk/table.h"
#include "image/candidates.h"
#include "image/formats.h"
#include "io/device/rescue_map.h"

#define QUICK_SEARCH_BYTES (256 * MIB)
#define QUICK_SEARCH_INODES 1000 /* on a fuller volume, a quick look makes no search */
#define SEARCH_STEP_BYTES (256 * MIB)
#define SEARCH_WITH_TRACE_BYTES (4096 * MIB)
#define SUPER_ROOM_BYTES (8 * KIB)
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
wipe_range(struct device *dev, struct fsimg_range range, struct fsimg_error *err)
{
	uint64_t length = min_u64(range.length, sub_capped(dev->size_bytes, range.offset));

	return length == 0 || device_zero(dev, length, range.offset, err);
}

static bool
wipe_superblocks(struct volume *vol, uint64_t spared_offset, struct fsimg_error *err)
{
	range_list ranges = {0};
	bool ok = vol->kind->identity->list_superblocks(vol, &ranges, err);

	for (size_t i = 0; ok && i < ranges.count; i++)
		ok = ranges.items[i].offset == spared_offset ||
		    wipe_range(vol->dev, ranges.items[i], err);
	free(ranges.items);
	return ok;
}

/* Where the former volume may have had a file, zeros would pass for its content. */
static bool
wipe_or_lose(
    struct volume *former, struct fsimg_range range, range_list *lost, struct fsimg_error *err)
{
	const struct identity_ops *identity = former->kind->identity;
	struct device *dev = former->uncached;
	uint64_t end = min_u64(range.offset + range.length, dev->size_bytes);

	for (uint64_t start = range.offset, at = start; start < end; start = at) {
		bool is_lost = identity->may_hold_file(former, start);

		while (at < end && identity->may_hold_file(former, at) == is_lost)
			at = min_u64(at + SECTOR_BYTES, end);
		if (!(is_lost ? add_range(lost, window_origin(dev) + start, at - start, err)
			      : wipe_range(dev, (struct fsimg_range){start, at - start}, err)))
			return false;
	}
	return true;
}

/* Some makers fill the rest of a superblock's room with zeros, and some leave it alone. */
static void
take_in_padding(struct device *dev, struct fsimg_range *range)
{
	uint8_t sector[SECTOR_BYTES];

	range->length = round_up(range->length, SECTOR_BYTES);
	while (range->length < SUPER_ROOM_BYTES &&
	    table_peek(dev, sector, sizeof(sector), range->offset + range->length) &&
	    all_zero(sector, sizeof(sector)))
		range->length += SECTOR_BYTES;
}

/* With no `former` to tell where files were, all is wiped. */
static bool
remove_newer(struct volume *newer, struct volume *former, struct fsimg_error *err)
{
	const struct identity_ops *identity = newer->kind->identity;
	range_list ranges = {0}, lost = {0};
	bool ok = identity->list_superblocks(newer, &ranges, err);

	for (size_t i = 0; i < ranges.count; i++)
		take_in_padding(newer->uncached, &ranges.items[i]);
	ok = ok && identity->list_contents(newer, &ranges, err);

	/* A primary must be gone from the disk too. */
	if (ok && candidate_of(newer).evidence.has_primary)
		ok = wipe_range(newer->uncached, ranges.items[0], err);
	for (size_t i = 0; ok && i < ranges.count; i++)
		ok = former == NULL ? wipe_range(newer->uncached, ranges.items[i], err)
				    : wipe_or_lose(former, ranges.items[i], &lost, err);
	ok = ok && rescue_map_add_overwritten(newer->uncached, &lost, err);
	free(lost.items);
	free(ranges.items);
	return ok;
}

static bool
revive_from_backup(struct volume *newer, uint64_t sector, struct fsimg_error *err)
{
	struct volume *former = volume_peek(newer->uncached, sector, err);

	if (former == NULL)
		return false;

	const struct evidence ours = candidate_of(newer).evidence,
			      theirs = candidate_of(former).evidence;
	bool ok = (!same_volume(&ours, &theirs) ||
		      fail(err, FSIMG_INVALID, "that superblock is the present volume's")) &&
	    remove_newer(newer, former, err) &&
	    former->kind->identity->revive(former, theirs.id, err);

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
	return remove_newer(newer, trace.fits ? newer : NULL, err) &&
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
		bool ok = !is_other || wipe_superblocks(vol, chosen.superblock_offset, err);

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
