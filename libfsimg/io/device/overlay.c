/* Writes are held in chunks, each with a bit for every sector that it has. */
#include "io/device/overlay.h"

#include "base/arith.h"
#include "base/bitmap.h"
#include "base/map.h"
#include "io/host/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES (64 * KIB)
#define CHUNK_SECTORS (CHUNK_BYTES / SECTOR_BYTES)
#define MEMORY_CHUNKS (48 * MIB / CHUNK_BYTES)

struct chunk {
	uint64_t held[CHUNK_SECTORS / 64];
	uint64_t slot; /* below MEMORY_CHUNKS, in memory; else in the spill file */
};

struct overlay {
	struct device dev;
	pthread_rwlock_t lock;
	struct map slots; /* chunk number -> index in `chunks` */
	VECTOR(struct chunk) chunks;
	uint8_t *memory[MEMORY_CHUNKS];
	struct device *spill;
	uint64_t zeros_from; /* nothing below shows from here on; UINT64_MAX until it is resized */
};

static bool
read_below(const struct overlay *overlay, uint8_t *buffer, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	uint64_t shown = min_u64(length, sub_capped(overlay->zeros_from, offset));

	memset(buffer + shown, 0, length - shown);
	return shown == 0 || device_read(overlay->dev.below, buffer, shown, offset, err);
}

static struct chunk *
find_chunk(const struct overlay *overlay, uint64_t number)
{
	const struct map_entry *entry = map_find(&overlay->slots, number);

	return entry == NULL ? NULL : &overlay->chunks.items[entry->number];
}

static struct bitmap
sectors_of(struct chunk *chunk)
{
	return (struct bitmap){chunk->held, CHUNK_SECTORS};
}

static uint64_t
spill_offset(const struct chunk *chunk, uint64_t offset)
{
	return (chunk->slot - MEMORY_CHUNKS) * CHUNK_BYTES + offset % CHUNK_BYTES;
}

/* Reads from `offset` for as long as the source stays the same, up to `*length` bytes. */
static bool
read_stretch(struct overlay *overlay, uint8_t *buffer, uint64_t *length, uint64_t offset,
    struct fsimg_error *err)
{
	struct chunk *chunk = find_chunk(overlay, offset / CHUNK_BYTES);

	if (chunk == NULL) {
		uint64_t end = round_up(offset + 1, CHUNK_BYTES);

		while (end < offset + *length && find_chunk(overlay, end / CHUNK_BYTES) == NULL)
			end += CHUNK_BYTES;
		*length = min_u64(*length, end - offset);
		return read_below(overlay, buffer, *length, offset, err);
	}

	struct bitmap sectors = sectors_of(chunk);
	uint64_t within = offset % CHUNK_BYTES, first = within / SECTOR_BYTES;
	bool held = bitmap_test(&sectors, first);

	*length = min_u64(
	    *length, bitmap_find(&sectors, first, CHUNK_SECTORS, !held) * SECTOR_BYTES - within);
	if (!held)
		return read_below(overlay, buffer, *length, offset, err);
	if (chunk->slot < MEMORY_CHUNKS) {
		memcpy(buffer, overlay->memory[chunk->slot] + within, *length);
		return true;
	}
	if (device_read(overlay->spill, buffer, *length, spill_offset(chunk, offset), err))
		return true;
	err->code = FSIMG_IO; /* the image is not at fault */
	return fail_within(err, "the temporary file");
}

static bool
read_locked(struct overlay *overlay, uint8_t *buffer, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	for (uint64_t done = 0, here; done < length; done += here) {
		here = length - done;
		if (!read_stretch(overlay, buffer + done, &here, offset + done, err))
			return false;
	}
	return true;
}

static bool
overlay_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct overlay *overlay = (struct overlay *)dev;

	pthread_rwlock_rdlock(&overlay->lock);

	bool ok = read_locked(overlay, buffer, length, offset, err);

	pthread_rwlock_unlock(&overlay->lock);
	return ok;
}

/* Not /tmp, which is often memory itself. */
static bool
open_spill(struct overlay *overlay, struct fsimg_error *err)
{
	int fd = scratch_create(NULL, err);

	if (fd < 0)
		return false;
	overlay->spill = file_device_borrow(fd, INT64_MAX, err);
	if (overlay->spill == NULL)
		close(fd);
	return overlay->spill != NULL;
}

static bool
provide_slot(struct overlay *overlay, uint64_t slot, struct fsimg_error *err)
{
	if (slot >= MEMORY_CHUNKS)
		return overlay->spill != NULL || open_spill(overlay, err);
	if (overlay->memory[slot] == NULL)
		overlay->memory[slot] = allocate(1, CHUNK_BYTES, err);
	return overlay->memory[slot] != NULL;
}

static struct chunk *
need_chunk(struct overlay *overlay, uint64_t number, struct fsimg_error *err)
{
	struct chunk *chunk = find_chunk(overlay, number);
	uint64_t slot = overlay->chunks.count;
	struct map_entry *entry;

	if (chunk != NULL)
		return chunk;
	if (!provide_slot(overlay, slot, err) || !vector_reserve(&overlay->chunks, 1, err) ||
	    (entry = map_add(&overlay->slots, number, err)) == NULL)
		return NULL;
	entry->number = slot;
	overlay->chunks.items[overlay->chunks.count++] = (struct chunk){.slot = slot};
	return &overlay->chunks.items[slot];
}

/* Whole sectors, within one chunk. */
static bool
hold(struct overlay *overlay, const uint8_t *data, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	struct chunk *chunk = need_chunk(overlay, offset / CHUNK_BYTES, err);

	if (chunk == NULL)
		return false;
	if (chunk->slot < MEMORY_CHUNKS)
		memcpy(overlay->memory[chunk->slot] + offset % CHUNK_BYTES, data, length);
	else if (!device_write(overlay->spill, data, length, spill_offset(chunk, offset), err))
		return fail_within(err, "the temporary file (set TMPDIR)");

	struct bitmap sectors = sectors_of(chunk);

	bitmap_fill(
	    &sectors, offset % CHUNK_BYTES / SECTOR_BYTES, div_up(length, SECTOR_BYTES), true);
	return true;
}

static bool
hold_part_of_sector(struct overlay *overlay, const uint8_t *data, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	uint8_t sector[SECTOR_BYTES];
	uint64_t start = offset - offset % SECTOR_BYTES;
	uint64_t whole = min_u64(SECTOR_BYTES, overlay->dev.size_bytes - start);

	if (!read_locked(overlay, sector, whole, start, err))
		return false;
	memcpy(sector + (offset - start), data, length);
	return hold(overlay, sector, whole, start, err);
}

static bool
overlay_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct overlay *overlay = (struct overlay *)dev;
	bool ok = true;

	pthread_rwlock_wrlock(&overlay->lock);
	for (uint64_t done = 0, here; ok && done < length; done += here) {
		const uint8_t *from = (const uint8_t *)data + done;
		uint64_t at = offset + done, left = length - done;

		if (at % SECTOR_BYTES != 0 || left < SECTOR_BYTES) {
			here = min_u64(left, SECTOR_BYTES - at % SECTOR_BYTES);
			ok = hold_part_of_sector(overlay, from, here, at, err);
		} else {
			here = min_u64(left - left % SECTOR_BYTES, CHUNK_BYTES - at % CHUNK_BYTES);
			ok = hold(overlay, from, here, at, err);
		}
	}
	pthread_rwlock_unlock(&overlay->lock);
	return ok;
}

static bool
overlay_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	static const uint8_t zeros[CHUNK_BYTES];

	for (uint64_t done = 0; done < length; done += CHUNK_BYTES) {
		if (!overlay_write(
			dev, zeros, min_u64(CHUNK_BYTES, length - done), offset + done, err))
			return false;
	}
	return true;
}

static bool
overlay_barrier(struct device *dev, struct fsimg_error *err)
{
	(void)dev;
	(void)err;
	return true;
}

/* The first chunk in use from `first` up to `end`, else `end`: by whichever search is shorter. */
static uint64_t
next_chunk(const struct overlay *overlay, uint64_t first, uint64_t end)
{
	const struct map_entry *entry;

	for (size_t tried = 0; tried < overlay->slots.count; tried++, first++) {
		if (first == end || find_chunk(overlay, first) != NULL)
			return first;
	}
	for (size_t at = 0; (entry = map_next(&overlay->slots, &at)) != NULL;) {
		if (entry->key >= first)
			end = min_u64(end, entry->key);
	}
	return end;
}

static uint64_t
overlay_next_data(struct device *dev, uint64_t offset)
{
	struct overlay *overlay = (struct overlay *)dev;
	uint64_t below = device_next_data(dev->below, offset);

	pthread_rwlock_rdlock(&overlay->lock);
	if (below >= overlay->zeros_from)
		below = dev->size_bytes;

	uint64_t chunk = next_chunk(overlay, offset / CHUNK_BYTES, div_up(below, CHUNK_BYTES));

	pthread_rwlock_unlock(&overlay->lock);
	return min_u64(below, max_u64(offset, chunk * CHUNK_BYTES));
}

/* The sector in which the nearer end lies keeps its start. */
static bool
drop_from(struct overlay *overlay, uint64_t edge, struct fsimg_error *err)
{
	static const uint8_t zeros[SECTOR_BYTES];
	const struct map_entry *entry;
	bool is_split = false;

	for (size_t at = 0; (entry = map_next(&overlay->slots, &at)) != NULL;) {
		struct bitmap sectors = sectors_of(&overlay->chunks.items[entry->number]);
		uint64_t within = sub_capped(edge, entry->key * CHUNK_BYTES);
		uint64_t kept = div_up(within, SECTOR_BYTES);

		if (within >= CHUNK_BYTES)
			continue;
		is_split |= within % SECTOR_BYTES != 0 && bitmap_test(&sectors, kept - 1);
		bitmap_fill(&sectors, kept, CHUNK_SECTORS - kept, false);
	}
	overlay->dev.size_bytes = round_up(edge, SECTOR_BYTES);
	return !is_split ||
	    hold_part_of_sector(overlay, zeros, overlay->dev.size_bytes - edge, edge, err);
}

static bool
overlay_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	struct overlay *overlay = (struct overlay *)dev;

	pthread_rwlock_wrlock(&overlay->lock);
	overlay->zeros_from =
	    min_u64(overlay->zeros_from, min_u64(size_bytes, dev->below->size_bytes));

	bool ok = drop_from(overlay, min_u64(size_bytes, dev->size_bytes), err);

	dev->size_bytes = size_bytes;
	pthread_rwlock_unlock(&overlay->lock);
	return ok;
}

static void
overlay_close(struct device *dev)
{
	struct overlay *overlay = (struct overlay *)dev;

	for (size_t slot = 0; slot < MEMORY_CHUNKS; slot++)
		free(overlay->memory[slot]);
	if (overlay->spill != NULL)
		close(file_device_fd(overlay->spill));
	device_close(overlay->spill);
	map_free(&overlay->slots);
	free(overlay->chunks.items);
	pthread_rwlock_destroy(&overlay->lock);
}

struct device *
overlay_open(struct device *below, struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = overlay_read,
	    .write = overlay_write,
	    .zero = overlay_zero,
	    .barrier = overlay_barrier,
	    .next_data = overlay_next_data,
	    .close = overlay_close,
	    .resize = overlay_resize};
	struct overlay *overlay = device_new(sizeof(*overlay), &ops, below, err);

	if (overlay == NULL)
		return NULL;
	overlay->zeros_from = UINT64_MAX;
	pthread_rwlock_init(&overlay->lock, NULL);
	return &overlay->dev;
}

bool
overlay_is_empty(const struct device *overlay)
{
	return ((const struct overlay *)overlay)->chunks.count == 0;
}

uint64_t
overlay_shown_bytes(const struct device *overlay)
{
	return min_u64(((const struct overlay *)overlay)->zeros_from, overlay->below->size_bytes);
}

static int
by_key(const void *a, const void *b)
{
	return compare_u64(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

static bool
list_chunk(struct overlay *overlay, const struct map_entry *entry, range_list *ranges,
    struct fsimg_error *err)
{
	struct bitmap sectors = sectors_of(&overlay->chunks.items[entry->number]);
	uint64_t base = entry->key * CHUNK_BYTES, first, end = 0;

	while ((first = bitmap_find(&sectors, end, CHUNK_SECTORS, true)) < CHUNK_SECTORS) {
		end = bitmap_find(&sectors, first, CHUNK_SECTORS, false);

		struct fsimg_range range = {.offset = base + first * SECTOR_BYTES};
		struct fsimg_range *last =
		    ranges->count == 0 ? NULL : &ranges->items[ranges->count - 1];

		range.length =
		    min_u64(base + end * SECTOR_BYTES, overlay->dev.size_bytes) - range.offset;
		if (ranges->count > 0 && last->offset + last->length == range.offset)
			last->length += range.length;
		else if (!vector_push(ranges, range, err))
			return false;
	}
	return true;
}

bool
overlay_ranges(struct device *dev, range_list *ranges, struct fsimg_error *err)
{
	struct overlay *overlay = (struct overlay *)dev;
	VECTOR(struct map_entry) sorted = {0};
	const struct map_entry *entry;
	bool ok = true;

	for (size_t at = 0; ok && (entry = map_next(&overlay->slots, &at)) != NULL;)
		ok = vector_push(&sorted, *entry, err);
	vector_sort(&sorted, by_key);
	for (size_t i = 0; ok && i < sorted.count; i++)
		ok = list_chunk(overlay, &sorted.items[i], ranges, err);
	free(sorted.items);
	return ok;
}

void
overlay_clear(struct device *dev)
{
	struct overlay *overlay = (struct overlay *)dev;

	pthread_rwlock_wrlock(&overlay->lock);
	map_free(&overlay->slots);
	overlay->chunks.count = 0;
	if (overlay->zeros_from != UINT64_MAX)
		dev->size_bytes = dev->below->size_bytes;
	overlay->zeros_from = UINT64_MAX;
	pthread_rwlock_unlock(&overlay->lock);
}
