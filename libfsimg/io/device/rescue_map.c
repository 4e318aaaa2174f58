#include "io/device/rescue_map.h"

#include "base/arith.h"

struct rescued {
	struct device dev;
	range_list ranges; /* ascending, and apart */
	const char *cause;
};

/* The index of the first range that ends after `offset`; their count if there is none. */
static size_t
first_after(const range_list *ranges, uint64_t offset)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].offset + ranges->items[middle].length <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The first unread byte at or after `offset`; UINT64_MAX if there is none. */
static uint64_t
next_unread(const struct device *dev, uint64_t offset)
{
	const range_list *ranges = &((const struct rescued *)dev)->ranges;
	size_t at = first_after(ranges, offset);

	return at == ranges->count ? UINT64_MAX : max_u64(offset, ranges->items[at].offset);
}

static bool
rescued_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	uint64_t bad = next_unread(dev, offset);

	if (bad < offset + length)
		return fail(err, FSIMG_UNREADABLE, "byte %" PRIu64 " of the image %s", bad,
		    ((struct rescued *)dev)->cause);
	return device_read(dev->below, buffer, length, offset, err);
}

/* What was never rescued is often a hole, and must not pass for zeros. */
static uint64_t
rescued_next_data(struct device *dev, uint64_t offset)
{
	return min_u64(next_unread(dev, offset), device_next_data(dev->below, offset));
}

static void
rescued_close(struct device *dev)
{
	free(((struct rescued *)dev)->ranges.items);
}

static int
by_offset(const void *a, const void *b)
{
	return compare_u64(
	    ((const struct fsimg_range *)a)->offset, ((const struct fsimg_range *)b)->offset);
}

static void
join(range_list *ranges)
{
	size_t kept = 0;

	vector_sort(ranges, by_offset);
	for (size_t i = 1; i < ranges->count; i++) {
		struct fsimg_range *last = &ranges->items[kept], next = ranges->items[i];

		if (next.offset > last->offset + last->length)
			ranges->items[++kept] = next;
		else
			last->length =
			    max_u64(last->length, next.offset + next.length - last->offset);
	}
	ranges->count = min_u64(ranges->count, kept + 1);
}

struct device *
rescue_map_open(
    struct device *below, const struct fsimg_range *ranges, size_t count, struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = rescued_read,
	    PASSES_CHANGES,
	    .next_data = rescued_next_data,
	    .close = rescued_close};
	struct rescued *unread = device_new(sizeof(*unread), &ops, below, err);

	if (unread == NULL)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		struct fsimg_range range = {ranges[i].offset,
		    min_u64(ranges[i].length, sub_capped(below->size_bytes, ranges[i].offset))};

		if (range.length > 0 && !vector_push(&unread->ranges, range, err)) {
			device_close(&unread->dev);
			return NULL;
		}
	}
	unread->cause = "was never rescued";
	join(&unread->ranges);
	return &unread->dev;
}

static struct rescued *
map_beneath(struct device *top)
{
	while (top != NULL && top->ops->read != rescued_read)
		top = top->below;
	return (struct rescued *)top;
}

range_list
rescue_map_ranges(struct device *top)
{
	const struct rescued *map = map_beneath(top);

	return map == NULL ? (range_list){0} : map->ranges;
}

uint64_t
rescue_map_unread_bytes(struct device *top, uint64_t offset, uint64_t length)
{
	const range_list ranges = rescue_map_ranges(top);
	uint64_t start = window_origin(top) + offset, end = start + length, bytes = 0;

	for (size_t i = first_after(&ranges, start);
	     i < ranges.count && ranges.items[i].offset < end; i++)
		bytes += min_u64(end, ranges.items[i].offset + ranges.items[i].length) -
		    max_u64(start, ranges.items[i].offset);
	return bytes;
}

struct device *
rescue_map_bypass(struct device *dev)
{
	return dev->ops->read == rescued_read ? dev->below : dev;
}

void
rescue_map_lift(struct device *top)
{
	struct rescued *map = map_beneath(top);

	if (map != NULL)
		map->ranges.count = 0;
}

bool
rescue_map_add_overwritten(struct device *top, const range_list *ranges, struct fsimg_error *err)
{
	struct rescued *map = map_beneath(top);

	map->cause = map->ranges.count == 0 ? "has been overwritten"
					    : "has been overwritten, or was never rescued";
	for (size_t i = 0; i < ranges->count; i++) {
		if (!vector_push(&map->ranges, ranges->items[i], err))
			return false;
	}
	join(&map->ranges);
	return true;
}
