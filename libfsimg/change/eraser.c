#include "change/eraser.h"

#include "change/files.h"
#include "image/survey.h"
#include "io/container/vm.h"
#include "io/device/rescue_map.h"

#define READ_BYTES MAX_BLOCK_BYTES
#define UNREAD_BYTES MIB /* so long a stretch is erased without a look */
#define MAX_WAITING_HOLES 4096

static struct device *
image_of(const struct eraser *eraser)
{
	return eraser->change->handle.dev->below;
}

static bool
is_journalled(const struct eraser *eraser)
{
	const struct fsimg_change *change = eraser->change;

	return change->journal != NULL &&
	    (change->files == NULL || change_files_kept_journal(change->files) != NULL);
}

/* A volume at the start of a disk, or at a given offset, is not hemmed in by its partition. */
static bool
find_room(struct eraser *eraser, struct fsimg_error *err)
{
	const struct fsimg_change *change = eraser->change;
	uint64_t start = change->handle.info.offset_bytes;
	partition_list table = {0};
	bool ok = survey_table(change_disk(change), &(struct fsimg_listener){0}, &table, err);

	for (size_t i = 0; ok && i < table.count; i++) {
		const struct partition *other = &table.items[i];

		if (other->offset_bytes <= start || other->is_container)
			continue;
		eraser->room_bytes = min_u64(eraser->room_bytes, other->offset_bytes - start);
		if (eraser->room_bytes < change->handle.vol->size_bytes)
			ok = fail(err, FSIMG_UNSUPPORTED,
			    "partition %s begins inside the volume, whose free space may hold its "
			    "data, so nothing was erased",
			    other->name);
	}
	free(table.items);
	return ok;
}

bool
eraser_open(struct eraser *eraser, struct fsimg_error *err)
{
	const struct fsimg_change *change = eraser->change;
	const struct volume *vol = change->handle.vol;
	uint64_t unread = rescue_map_unread_bytes(change->handle.dev, 0, vol->size_bytes);
	bool is_copy = change->files != NULL && change_files_original(change->files) != NULL;
	const char *keeper = is_copy ? NULL : vm_keeper_of_past(change->image);

	if (unread > 0)
		return fail(err, FSIMG_DAMAGED,
		    "%" PRIu64 " bytes of the volume were never rescued, so nothing was erased: "
		    "its free space may hold the only other copy",
		    unread);
	if (!find_room(eraser, err))
		return false;
	if (keeper != NULL)
		note(&vol->listener,
		    "warning: the virtual disk has %s, where removed data stays; only a new copy "
		    "is free of it",
		    keeper);
	return true;
}

static bool
punch(struct eraser *eraser, struct fsimg_range range, struct fsimg_error *err)
{
	eraser->needs_barrier = true;
	return device_zero(image_of(eraser), range.length, range.offset, err);
}

static bool
commit(struct eraser *eraser, struct fsimg_error *err)
{
	bool ok = fsimg_change_commit(eraser->change, err);

	for (size_t i = 0; ok && i < eraser->holes.count; i++)
		ok = punch(eraser, eraser->holes.items[i], err);
	eraser->waiting_bytes = eraser->holes.count = 0;
	return ok;
}

static bool
write_sectors(
    void *context, const uint8_t *data, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	struct eraser *eraser = context;

	if (!is_journalled(eraser)) {
		eraser->needs_barrier = true;
		return device_write(image_of(eraser), data, length, offset, err);
	}
	eraser->waiting_bytes += READ_BYTES;
	return device_write(eraser->change->handle.vol->dev, data, length, offset, err) &&
	    (eraser->waiting_bytes < STEP_BYTES || commit(eraser, err));
}

/* An older journal could bring back files whose data is erased now, so it must fit no longer. */
static bool
begin(struct eraser *eraser, struct fsimg_error *err)
{
	struct fsimg_change *change = eraser->change;
	struct volume *vol = change->handle.vol;

	if (eraser->is_stamped)
		return true;
	eraser->is_stamped = true;
	change->info.commits += !is_journalled(eraser);
	return change->info.dry_run ||
	    (vol->kind->stamp(
		 vol, &(struct mover){.context = eraser, .patch = write_sectors}, err) &&
		device_barrier(image_of(eraser), err));
}

/* Counts the sectors that differ from `data`, and writes them if asked to. */
static bool
compare(struct eraser *eraser, const uint8_t *data, struct fsimg_range range, bool writes,
    struct fsimg_error *err)
{
	uint8_t old[READ_BYTES];

	if (!device_read(eraser->change->handle.dev, old, range.length, range.offset, err))
		return false;
	for (uint64_t start = 0, end = 0; start < range.length; start = end += SECTOR_BYTES) {
		while (end < range.length && memcmp(old + end, data + end, SECTOR_BYTES) != 0)
			end += SECTOR_BYTES;
		eraser->erased_bytes += end - start;
		if (end > start &&
		    !(begin(eraser, err) &&
			(!writes ||
			    write_sectors(
				eraser, data + start, end - start, range.offset + start, err))))
			return false;
	}
	return true;
}

bool
eraser_patch(struct eraser *eraser, const uint8_t *data, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	return !fits_within(offset, length, eraser->room_bytes) ||
	    compare(eraser, data, (struct fsimg_range){offset, length},
		!eraser->change->info.dry_run, err);
}

static uint64_t
next_sector_with_data(const struct eraser *eraser, uint64_t offset)
{
	return device_next_data(eraser->change->handle.dev, offset) / SECTOR_BYTES * SECTOR_BYTES;
}

/* The ends of a range share the host's blocks with live data, so they are always read. */
bool
eraser_wipe(struct eraser *eraser, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	static const uint8_t zeros[READ_BYTES];
	const struct fsimg_change *change = eraser->change;
	uint64_t end = min_u64(offset + length, eraser->room_bytes);
	uint64_t first = next_sector_with_data(eraser, offset);
	bool journalled = is_journalled(eraser);

	if (first >= end)
		return true;
	for (uint64_t at = first, here; at < end; at = next_sector_with_data(eraser, at + here)) {
		bool unread = !journalled && at > offset && end - at >= UNREAD_BYTES;

		here = unread ? UNREAD_BYTES : min_u64(end - at, READ_BYTES);
		eraser->erased_bytes += unread ? here : 0;
		if (!(unread ? begin(eraser, err)
			     : compare(
				   eraser, zeros, (struct fsimg_range){at, here}, journalled, err)))
			return false;
	}

	struct fsimg_range hole = {first, end - first};

	if (!journalled)
		return change->info.dry_run || punch(eraser, hole, err);
	return vector_push(&eraser->holes, hole, err) &&
	    (eraser->holes.count < MAX_WAITING_HOLES || commit(eraser, err));
}

bool
eraser_close(struct eraser *eraser, bool ok, struct fsimg_error *err)
{
	ok = ok && commit(eraser, err) &&
	    (!eraser->needs_barrier || device_barrier(image_of(eraser), err));
	free(eraser->holes.items);
	return ok;
}
