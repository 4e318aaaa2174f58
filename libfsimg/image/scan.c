/*
 * Finding volumes without a partition table. A superblock may be any of its volume's copies, so
 * where the volume starts is worked out from it, and must be borne out by a second structure.
 */
#include "image/scan.h"

#include "disk/table.h"
#include "image/formats.h"

#define BUFFER_BYTES MIB
#define MAX_SIGHTINGS 4096

struct seen {
	struct fsimg_range range;
	uint64_t id;
};

struct scan {
	struct device *image;
	fsimg_sighting_visitor *visit;
	void *context;
	VECTOR(struct seen) seen;
	uint64_t unreadable_bytes;
};

/* A journal holds stray copies of its own volume's structures. */
static bool
is_known(const struct scan *scan, uint64_t at, uint64_t id)
{
	for (size_t i = 0; i < scan->seen.count; i++) {
		const struct seen *seen = &scan->seen.items[i];

		if (seen->id == id && at >= seen->range.offset &&
		    at - seen->range.offset < seen->range.length)
			return true;
	}
	return false;
}

static bool
announce(struct scan *scan, struct fsimg_sighting *sighting, uint64_t id, struct fsimg_error *err)
{
	struct seen seen = {{sighting->offset_bytes, sighting->size_bytes}, id};

	if (scan->seen.count == MAX_SIGHTINGS)
		return fail(err, FSIMG_LIMIT, "there are more than %d volumes", MAX_SIGHTINGS);
	for (size_t i = 0; i < scan->seen.count; i++) {
		struct fsimg_range other = scan->seen.items[i].range;

		sighting->overlaps |= seen.range.offset < other.offset + other.length &&
		    other.offset < seen.range.offset + seen.range.length;
	}

	return vector_push(&scan->seen, seen, err) && scan->visit(scan->context, sighting, err);
}

static bool
try_place(struct scan *scan, const struct format *kind, const uint8_t *raw, uint64_t at,
    struct fsimg_error *err)
{
	struct sighting found;

	if (!kind->sight(scan->image, raw, at, &found) || is_known(scan, at, found.id))
		return true;
	found.seen.last_mount = found.last_mount;
	found.seen.superblock_sector = (at - found.seen.offset_bytes) / SECTOR_BYTES;
	return announce(scan, &found.seen, found.id, err);
}

/* A ramdisk in a kernel starts at no sector. */
static bool
scan_sector(struct scan *scan, const struct format *kind, const uint8_t *sector, uint64_t offset,
    struct fsimg_error *err)
{
	if (kind->find_super == NULL)
		return try_place(scan, kind, sector, offset, err);
	for (size_t i = 0; (i = kind->find_super(sector, i, SECTOR_BYTES)) < SECTOR_BYTES; i++) {
		if (!try_place(scan, kind, sector + i, offset + i, err))
			return false;
	}
	return true;
}

/* The buffer has SIGHTING_BYTES more than `length`. */
static bool
scan_buffer(struct scan *scan, const uint8_t *buffer, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	for (uint64_t i = 0; i < length; i += SECTOR_BYTES) {
		for (const struct format *const *kind = formats; *kind != NULL; kind++) {
			if (!scan_sector(scan, *kind, buffer + i, offset + i, err))
				return false;
		}
	}
	return true;
}

/* A bad sector reads as zeros, and takes no neighbour with it. */
static void
read_what_there_is(struct scan *scan, uint8_t *buffer, uint64_t wanted, uint64_t offset)
{
	uint64_t length = min_u64(wanted + SIGHTING_BYTES, scan->image->size_bytes - offset);

	memset(buffer + length, 0, wanted + SIGHTING_BYTES - length);
	if (table_peek(scan->image, buffer, length, offset))
		return;
	for (uint64_t at = 0; at < length; at += SECTOR_BYTES) {
		uint64_t here = min_u64(SECTOR_BYTES, length - at);

		if (table_peek(scan->image, buffer + at, here, offset + at))
			continue;
		memset(buffer + at, 0, here);
		scan->unreadable_bytes += at < wanted ? here : 0;
	}
}

bool
scan_image(struct device *image, struct fsimg_range range, const struct fsimg_listener *listener,
    fsimg_sighting_visitor *visit, void *context, struct fsimg_error *err)
{
	struct scan scan = {.image = image, .visit = visit, .context = context};
	uint8_t *buffer = allocate(1, BUFFER_BYTES + SIGHTING_BYTES, err);
	uint64_t end = min_u64(add_capped(range.offset, range.length), image->size_bytes);
	bool ok = buffer != NULL;

	for (uint64_t at = range.offset; ok && at < end && (at = device_next_data(image, at)) < end;
	     at += BUFFER_BYTES) {
		at -= at % SECTOR_BYTES;
		read_what_there_is(
		    &scan, buffer, round_up(min_u64(BUFFER_BYTES, end - at), SECTOR_BYTES), at);
		ok = progress_bytes(listener, "scanning", at, end, err) &&
		    scan_buffer(&scan, buffer, min_u64(BUFFER_BYTES, end - at), at, err);
	}
	free(buffer);
	free(scan.seen.items);
	return ok &&
	    (scan.unreadable_bytes == 0 ||
		fail(err, FSIMG_UNREADABLE,
		    "%" PRIu64 " bytes could not be read, and so were not searched",
		    scan.unreadable_bytes));
}
