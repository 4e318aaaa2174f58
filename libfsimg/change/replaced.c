#include "change/replaced.h"

#include "change/repair.h"
#include "image/candidates.h"
#include "image/formats.h"

bool
replaced_open(struct replaced *replaced, const struct fsimg_change *change,
    const struct fsimg_open_options *options, struct fsimg_error *err)
{
	const struct fsimg_volume *handle = &change->handle;

	*replaced = (struct replaced){.image = window_onto(change->image, handle->info.offset_bytes,
					  handle->dev->size_bytes)};
	replaced->dev = &replaced->image.dev;
	if (!options->former && options->superblock_sector == 0)
		return true;
	if (!open_as_reader(
		&replaced->dev, (struct fsimg_open_options){.tolerant = true}, &replaced->vol, err))
		return err->code == FSIMG_NOT_A_VOLUME;
	if (replaced->vol != NULL && !options->former &&
	    candidate_of(replaced->vol).evidence.id == candidate_of(handle->vol).evidence.id) {
		volume_close(replaced->vol);
		replaced->vol = NULL;
	}
	return true;
}

void
replaced_close(struct replaced *replaced)
{
	volume_close(replaced->vol);
	device_close_down_to(replaced->dev, &replaced->image.dev);
}

/* What was overwritten cannot be read, until the repair finds it in use and fills it. */
static bool
wipe_if_free(struct device *overlay, struct fsimg_range range, struct fsimg_error *err)
{
	uint64_t end = min_u64(range.offset + range.length, overlay->size_bytes);
	uint8_t sector[SECTOR_BYTES];

	for (uint64_t at = range.offset; at + SECTOR_BYTES <= end; at += SECTOR_BYTES) {
		if (!device_read(overlay, sector, sizeof(sector), at, err) &&
		    (err->code != FSIMG_UNREADABLE || !device_zero(overlay, SECTOR_BYTES, at, err)))
			return false;
	}
	return true;
}

bool
replaced_wipe_traces(
    const struct replaced *replaced, struct device *overlay, struct fsimg_error *err)
{
	struct volume *vol = replaced->vol;
	range_list ranges = {0};

	if (vol == NULL)
		return true;

	bool ok =
	    vol->kind->writes_in_place || vol->kind->identity->list_contents(vol, &ranges, err);

	/* Of a log, the summaries are enough. */
	for (size_t i = 0; i < ranges.count; i++)
		ranges.items[i].length = SECTOR_BYTES;
	ok = ok && vol->kind->identity->list_superblocks(vol, &ranges, err);
	for (size_t i = 0; ok && i < ranges.count; i++)
		ok = wipe_if_free(overlay, ranges.items[i], err);
	free(ranges.items);
	return ok;
}
