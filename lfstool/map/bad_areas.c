#include "map/bad_areas.h"

#include "base/arith.h"

/* A mapfile's ranges ascend. */
static uint64_t
unread_bytes(const struct fsimg_open_options *options, uint64_t start, uint64_t end)
{
	const struct fsimg_range *unread = options->unread;
	size_t low = 0, high = options->unread_count;
	uint64_t bytes = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (unread[middle].offset + unread[middle].length <= start)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i < options->unread_count && unread[i].offset < end; i++)
		bytes += sub_capped(min_u64(end, unread[i].offset + unread[i].length),
		    max_u64(start, unread[i].offset));
	return bytes;
}

uint64_t
missing_bytes(const struct image *image, struct fsimg_volume *volume, struct fsimg_range range)
{
	const struct fsimg_info *info = fsimg_info(volume);
	uint64_t start = info->offset_bytes + range.offset;
	uint64_t present = min_u64(range.length, sub_capped(info->present_bytes, range.offset));

	return range.length - present + unread_bytes(&image->options, start, start + present);
}
