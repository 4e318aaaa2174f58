#include "disk/frame.h"

#include "disk/layout.h"

#include <stdio.h>

#define DATA_FOLLOWS "other data follows, at byte %" PRIu64

#define say_why(text, ...) ((void)(*(text) == '\0' && snprintf(text, sizeof(text), __VA_ARGS__)))

/* Of those that start where the volume does: a container only if no other, and then the least. */
static const struct partition *
find_own(const partition_list *table, uint64_t start)
{
	const struct partition *own = NULL;

	for (size_t i = 0; i < table->count; i++) {
		const struct partition *part = &table->items[i];

		if (part->offset_bytes != start || partition_is_sham(part))
			continue;
		if (own == NULL || own->is_container > part->is_container ||
		    (own->is_container == part->is_container &&
			(own->expects_volume != part->expects_volume
				? part->expects_volume
				: part->size_bytes < own->size_bytes)))
			own = part;
	}
	return own;
}

static bool
is_in_the_way(const struct frame *frame, const struct partition *part)
{
	bool encloses = part->offset_bytes <= frame->start && partition_end(part) >= frame->end;

	if (part == frame->own || partition_is_sham(part) || partition_end(part) <= frame->start)
		return false;
	if (part->is_container)
		return !encloses &&
		    (part->offset_bytes > frame->start || partition_end(part) > frame->end);
	return part->offset_bytes != frame->start || partition_end(part) != frame->end;
}

static const struct partition *
first_in_the_way(const struct frame *frame)
{
	const struct partition *first = NULL;

	for (size_t i = 0; i < frame->table->count; i++) {
		const struct partition *part = &frame->table->items[i];

		if (is_in_the_way(frame, part) &&
		    (first == NULL || part->offset_bytes < first->offset_bytes))
			first = part;
	}
	return first;
}

static bool
has_hybrid_mbr(struct device *image)
{
	uint8_t sector[SECTOR_BYTES];

	if (mbr_kind(image) != MBR_GUARDS_GPT || !table_peek(image, sector, sizeof(sector), 0))
		return false;
	for (size_t i = 0; i < MBR_SLOTS; i++) {
		uint8_t type = sector[MBR_TABLE + i * SLOT_BYTES + SLOT_TYPE];

		if (type != 0 && type != MBR_PROTECTIVE)
			return true;
	}
	return false;
}

/* Partitions may overlap, and a volume may lie in a "c" that holds others too. */
static void
end_at_next_partition(struct frame *frame, uint64_t volume_end)
{
	for (size_t i = 0; i < frame->table->count; i++) {
		uint64_t start = frame->table->items[i].offset_bytes;

		if (start > frame->start)
			frame->end = min_u64(frame->end, max_u64(start, volume_end));
	}
}

static void
judge_tables(struct device *image, struct frame *frame)
{
	const struct partition *next = first_in_the_way(frame);

	if (next != NULL)
		say_why(frame->stops_growing,
		    "partition %s (%s, at byte %" PRIu64 ") is in the way", next->name, next->type,
		    next->offset_bytes);
	for (size_t i = 0; frame->own != NULL && i < frame->table->count; i++) {
		const struct partition *part = &frame->table->items[i];

		if (partition_end(part) >= frame->end && part->table_at == NO_TABLE)
			say_why(frame->stops_growing, "%s",
			    part->letter != 0 ? "only a BSD disklabel can be rewritten"
					      : "the primary GPT is unusable");
	}
	if (frame->own != NULL && has_hybrid_mbr(image))
		say_why(frame->stops_growing, "a hybrid MBR cannot be rewritten");
	if (frame->own == NULL && frame->start != 0 && frame->table->count > 0)
		say_why(frame->stops_growing, "the volume is in no partition of the table");
}

/* The first byte past the frame, or past a volume that has none, that no table accounts for. */
static bool
find_stray(struct device *image, const struct frame *frame, uint64_t from, uint64_t *stray,
    struct fsimg_error *err)
{
	struct fsimg_range backup = {0};

	for (size_t i = 0; i < frame->table->count && backup.length == 0; i++) {
		if (strcmp(frame->table->items[i].scheme, "gpt") == 0)
			backup = gpt_backup_place(image, frame->table->items[i].sector_bytes);
	}
	return device_find_nonzero(image, from, image->size_bytes, stray, err) &&
	    (*stray - backup.offset >= backup.length ||
		device_find_nonzero(
		    image, backup.offset + backup.length, image->size_bytes, stray, err));
}

/*
 * Space that a table leaves free is there to be used, as is the rest of a volume's own image. After
 * a volume that was found by its offset alone, anything may follow. What is cut off must be zeros.
 */
static bool
judge_rest(struct device *image, struct frame *frame, uint64_t volume_end, bool is_followed,
    struct fsimg_error *err)
{
	uint64_t stray;

	if (!find_stray(image, frame, frame->own != NULL ? frame->end : volume_end, &stray, err))
		return false;
	if (stray == image->size_bytes)
		return true;
	say_why(frame->stops_shrinking, DATA_FOLLOWS, stray);
	if (frame->own != NULL || (frame->start == 0 && !is_followed)) {
		frame->stray = stray;
		return true;
	}
	frame->end = frame->fill_end = max_u64(volume_end, stray - stray % SECTOR_BYTES);
	memcpy(frame->stops_growing, frame->stops_shrinking, sizeof(frame->stops_growing));
	return true;
}

bool
frame_judge_unfilled(
    struct device *image, struct frame *frame, uint64_t volume_end, struct fsimg_error *err)
{
	uint64_t end = min_u64(frame->end, image->size_bytes), stray;

	if (frame->own == NULL || *frame->stops_shrinking != '\0')
		return true;
	if (!device_find_nonzero(image, volume_end, end, &stray, err))
		return false;
	if (stray < end)
		say_why(frame->stops_shrinking, DATA_FOLLOWS, stray);
	return true;
}

bool
frame_find(struct device *image, const partition_list *table, struct fsimg_range volume,
    bool is_followed, struct frame *frame, struct fsimg_error *err)
{
	const struct partition *own = find_own(table, volume.offset);
	uint64_t volume_end = volume.offset + volume.length;

	/* A label in a volume's own image may be left from when that was smaller. */
	*frame = (struct frame){.table = table,
	    .own = own,
	    .start = volume.offset,
	    .end = own == NULL ? volume_end : max_u64(volume_end, partition_end(own)),
	    .sector_bytes = own == NULL ? SECTOR_BYTES : own->sector_bytes};
	if (own != NULL && volume.offset != 0 && volume_end > partition_end(own))
		return fail(
		    err, FSIMG_DAMAGED, "the volume is larger than partition %s", own->name);
	judge_tables(image, frame);
	end_at_next_partition(frame, volume_end);
	frame->fill_end = min_u64(frame->end, image->size_bytes);
	memcpy(frame->stops_shrinking, frame->stops_growing, sizeof(frame->stops_shrinking));
	if (*frame->stops_growing != '\0')
		return true;
	if (own == NULL)
		frame->end = image->size_bytes;
	if (own == NULL || volume.offset == 0)
		frame->fill_end = image->size_bytes;
	return judge_rest(image, frame, volume_end, is_followed, err);
}
