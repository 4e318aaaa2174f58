/*
 * Moving the end of the last partition. The end of all that encloses it follows: a slice, an
 * extended partition, a label's "c" and "d", and the image itself. Tables are patched where they
 * lie, so that boot code, ids and names stay as they are.
 */
#include "disk/frame.h"
#include "disk/write.h"

/* So much of the gap between two ends is kept, as alignment and for a backup GPT. */
#define KEPT_GAP_BYTES MIB

struct move {
	const struct frame *frame;
	struct device *image;
	uint64_t end;
	uint64_t old_image_bytes;
	uint64_t limit; /* of what a partition may take */
};

static uint64_t
follow(const struct move *move, uint64_t old_end)
{
	const struct frame *frame = move->frame;
	uint64_t end = move->end + min_u64(sub_capped(old_end, frame->end), KEPT_GAP_BYTES);

	return move->end > frame->end ? max_u64(old_end, min_u64(end, move->limit)) : end;
}

/* In its own sectors. A stale label has ends short of the frame's. */
static uint64_t
new_length(const struct move *move, const struct partition *part)
{
	const struct frame *frame = move->frame;
	uint64_t end = partition_end(part);

	if (part->offset_bytes == 0 && end == move->old_image_bytes && part->is_container)
		end = move->image->size_bytes;
	else if (part->offset_bytes <= frame->start && end >= partition_end(frame->own))
		end = follow(move, end);
	return (end - part->offset_bytes) / part->sector_bytes;
}

static bool
fail_too_long(const char *table, struct fsimg_error *err)
{
	return fail(err, FSIMG_LIMIT, "%s counts sectors in 32 bits, which is too few", table);
}

struct fsimg_range
gpt_backup_place(struct device *image, uint64_t sector_bytes)
{
	uint8_t header[SECTOR_BYTES];

	if (!table_peek(image, header, sizeof(header), sector_bytes))
		return (struct fsimg_range){0};

	uint64_t at = mul_capped(get64(header + GPT_OTHER_LBA, LITTLE), sector_bytes);
	uint64_t bytes = round_up((uint64_t)get32(header + GPT_ENTRY_COUNT, LITTLE) *
		get32(header + GPT_ENTRY_SIZE, LITTLE),
	    sector_bytes);

	if (at < bytes || !fits_within(at, sector_bytes, image->size_bytes) ||
	    !table_peek(image, header, sizeof(header), at) ||
	    memcmp(header, GPT_MAGIC, sizeof(GPT_MAGIC) - 1) != 0)
		return (struct fsimg_range){0};
	return (struct fsimg_range){at - bytes, bytes + sector_bytes};
}

/* The usual geometry by which the slot's end is right as it stands, or else the largest. */
static void
set_slot_length(uint8_t *slot, uint64_t base, uint64_t length)
{
	static const struct disk_plan geometries[] = {{.heads = 255, .track_sectors = 63},
	    {.heads = USUAL_HEADS, .track_sectors = USUAL_TRACK_SECTORS},
	    {.heads = 16, .track_sectors = 63}};
	const struct disk_plan *geometry = geometries;
	uint64_t start = base + get32(slot + SLOT_START, LITTLE);
	uint8_t trial[SLOT_BYTES];

	for (size_t i = COUNT_OF(geometries); i-- > 0;) {
		mbr_put_extent(
		    &geometries[i], trial, base, start, get32(slot + SLOT_SECTORS, LITTLE));
		if (memcmp(trial + SLOT_LAST_CHS, slot + SLOT_LAST_CHS, CHS_BYTES) == 0)
			geometry = &geometries[i];
	}
	mbr_put_extent(geometry, trial, base, start, length);
	memcpy(slot + SLOT_LAST_CHS, trial + SLOT_LAST_CHS, CHS_BYTES);
	memcpy(slot + SLOT_SECTORS, trial + SLOT_SECTORS, sizeof(uint32_t));
}

/* The slot at byte `at` is for what starts at sector `start`, and now has this length. */
static bool
patch_slot(
    struct device *image, uint64_t at, uint64_t start, uint64_t length, struct fsimg_error *err)
{
	uint8_t slot[SLOT_BYTES];

	if (!device_read(image, slot, sizeof(slot), at, err))
		return false;
	set_slot_length(slot, start - get32(slot + SLOT_START, LITTLE), length);
	return device_write(image, slot, sizeof(slot), at, err);
}

static bool
move_mbr_slice(const struct move *move, const struct partition *part, struct fsimg_error *err)
{
	uint64_t start = part->offset_bytes / part->sector_bytes, length = new_length(move, part);
	uint64_t table = part->table_at / part->sector_bytes;

	if (length == part->size_bytes / part->sector_bytes)
		return true;
	if (start + length > UINT32_MAX)
		return fail_too_long("an MBR", err);
	return patch_slot(move->image, part->table_at + MBR_TABLE + part->slot * SLOT_BYTES, start,
		   length, err) &&
	    (part->link_at == 0 ||
		patch_slot(move->image, part->link_at, table, start + length - table, err));
}

/* Some say that it covers the largest disk there can be, and stay right. */
static bool
move_protective_slot(struct device *image, uint64_t sectors, struct fsimg_error *err)
{
	uint8_t slot[SLOT_BYTES];
	bool ok = true;

	for (size_t i = 0; ok && i < MBR_SLOTS && mbr_kind(image) == MBR_GUARDS_GPT; i++) {
		uint64_t at = MBR_TABLE + i * SLOT_BYTES;

		ok = device_read(image, slot, sizeof(slot), at, err) &&
		    (slot[SLOT_TYPE] != MBR_PROTECTIVE ||
			(get32(slot + SLOT_SECTORS, LITTLE) == UINT32_MAX &&
			    sectors > UINT32_MAX) ||
			patch_slot(image, at, 1, sectors - 1, err));
	}
	return ok;
}

/* The primary has passed its checksums, and so has entries of a size that can be held. */
static bool
move_gpt(const struct move *move, uint64_t sector_bytes, uint8_t *header, struct fsimg_error *err)
{
	const partition_list *table = move->frame->table;
	struct device *image = move->image;
	uint64_t count = get32(header + GPT_ENTRY_COUNT, LITTLE),
		 entry_bytes = get32(header + GPT_ENTRY_SIZE, LITTLE);
	uint64_t sectors = image->size_bytes / sector_bytes;
	uint8_t *entries = allocate(count, entry_bytes, err);
	bool ok = entries != NULL &&
	    device_read(image, entries, count * entry_bytes,
		get64(header + GPT_ENTRIES_LBA, LITTLE) * sector_bytes, err);

	for (size_t i = 0; ok && i < table->count; i++) {
		const struct partition *part = &table->items[i];

		if (strcmp(part->scheme, "gpt") == 0)
			put64(entries + part->slot * entry_bytes + ENTRY_LAST, LITTLE,
			    part->offset_bytes / sector_bytes + new_length(move, part) - 1);
	}
	ok = ok && device_zero(image, sectors * sector_bytes - move->limit, move->limit, err) &&
	    gpt_store(image, sector_bytes, sectors, header, entries, err) &&
	    move_protective_slot(image, sectors, err);
	free(entries);
	return ok;
}

/* A count in a label. OpenBSD has its upper 16 bits elsewhere. */
struct wide {
	uint8_t *low, *high;
	enum byte_order order;
};

static struct wide
wide_at(uint8_t *label, size_t low, size_t high)
{
	enum byte_order order = get32(label, LITTLE) == LABEL_MAGIC ? LITTLE : BIG;
	bool is_wide = get16(label + LABEL_OPENBSD_VERSION, order) == 1;

	return (struct wide){label + low, is_wide ? label + high : NULL, order};
}

static uint64_t
wide_get(struct wide wide)
{
	return get32(wide.low, wide.order) |
	    (wide.high == NULL ? 0 : (uint64_t)get16(wide.high, wide.order) << 32);
}

static bool
wide_put(struct wide wide, uint64_t value, struct fsimg_error *err)
{
	put32(wide.low, wide.order, value);
	if (wide.high != NULL)
		put16(wide.high, wide.order, value >> 32);
	return wide_get(wide) == value || fail_too_long("a disklabel", err);
}

/* The label's own idea of the disk's size is that of the disk, or of one of its containers. */
static bool
move_label_bounds(const struct move *move, uint8_t *label, uint64_t sector_bytes, uint64_t sectors,
    struct fsimg_error *err)
{
	struct wide size = wide_at(label, LABEL_SECTORS, LABEL_OPENBSD_SECTORS_HIGH);
	struct wide bound = wide_at(label, LABEL_OPENBSD_END, LABEL_OPENBSD_END_HIGH);
	uint64_t cylinder_sectors = get32(label + LABEL_CYLINDER_SECTORS, size.order);
	uint64_t bound_bytes = wide_get(bound) * sector_bytes;

	if (bound.high != NULL && bound_bytes >= move->frame->end &&
	    !wide_put(bound, follow(move, bound_bytes) / sector_bytes, err))
		return false;
	if (sectors == 0 && wide_get(size) * sector_bytes >= partition_end(move->frame->own))
		sectors = move->image->size_bytes / sector_bytes;
	if (sectors == 0 || sectors == wide_get(size))
		return true;
	if (cylinder_sectors != 0)
		put32(label + LABEL_CYLINDERS, size.order, max_u64(1, sectors / cylinder_sectors));
	return wide_put(size, sectors, err);
}

/* `letters` is the first of those in one label, which follow each other up to `end`. */
static bool
move_label(const struct move *move, const struct partition *letters, const struct partition *end,
    struct fsimg_error *err)
{
	uint8_t label[SECTOR_BYTES], before[SECTOR_BYTES];
	uint64_t sectors = 0;

	if (!device_read(move->image, label, sizeof(label), letters->table_at, err))
		return false;
	memcpy(before, label, sizeof(before));

	struct wide size = wide_at(label, LABEL_SECTORS, LABEL_OPENBSD_SECTORS_HIGH);

	for (const struct partition *part = letters;
	     part < end && part->table_at == letters->table_at && part->letter != 0; part++) {
		size_t at = LABEL_TABLE + part->slot * PART_BYTES;
		struct wide length =
		    wide_at(label, at + PART_SECTORS, at + PART_OPENBSD_SECTORS_HIGH);

		if (part->is_container && wide_get(length) == wide_get(size))
			sectors = new_length(move, part);
		if (!wide_put(length, new_length(move, part), err))
			return false;
	}
	if (!move_label_bounds(move, label, letters->sector_bytes, sectors, err))
		return false;
	label_seal(label, size.order);
	return memcmp(before, label, sizeof(label)) == 0 ||
	    device_write(move->image, label,
		LABEL_TABLE + (size_t)get16(label + LABEL_COUNT, size.order) * PART_BYTES,
		letters->table_at, err);
}

static bool
move_slices_and_labels(const struct move *move, struct fsimg_error *err)
{
	const partition_list *table = move->frame->table;
	const struct partition *end = table->items + table->count;
	bool ok = true;

	for (const struct partition *part = table->items; ok && part < end; part++) {
		if (strcmp(part->scheme, "mbr") == 0 && !partition_is_sham(part))
			ok = move_mbr_slice(move, part, err);
		else if (strcmp(part->scheme, "bsd") == 0 &&
		    (part == table->items || part[-1].letter == 0))
			ok = move_label(move, part, end, err);
	}
	return ok;
}

/* `kept_bytes` at the image's end are for a backup GPT. */
static bool
move_image_end(struct move *move, uint64_t sector_bytes, uint64_t kept_bytes, bool is_fixed,
    struct fsimg_error *err)
{
	uint64_t size_bytes = move->old_image_bytes;

	move->limit = UINT64_MAX;
	if (!is_fixed)
		size_bytes = max_u64(follow(move, size_bytes), move->end + kept_bytes);
	if (size_bytes != move->old_image_bytes)
		size_bytes -= size_bytes % sector_bytes;
	move->limit = sub_capped(size_bytes - size_bytes % sector_bytes, kept_bytes);
	if (move->end > move->limit)
		return fail_advising(err, FSIMG_NO_SPACE, FSIMG_ADVISE_CHANGE_COPY,
		    "the size of the image is fixed, so the volume can have at most %" PRIu64
		    " bytes",
		    sub_capped(move->limit, move->frame->start));
	return device_resize(move->image, size_bytes, err);
}

bool
frame_move_end(const struct frame *frame, struct device *overlay, uint64_t end, bool is_fixed,
    struct fsimg_error *err)
{
	struct move move = {frame, overlay, end, overlay->size_bytes, 0};
	const struct partition *first = frame->own == NULL ? NULL : frame->table->items;

	if (first == NULL || strcmp(first->scheme, "gpt") != 0)
		return move_image_end(&move, frame->sector_bytes, 0, is_fixed, err) &&
		    (first == NULL || move_slices_and_labels(&move, err));

	uint8_t header[SECTOR_BYTES];
	uint64_t sector_bytes = first->sector_bytes;

	if (!device_read(overlay, header, sizeof(header), sector_bytes, err))
		return false;

	uint64_t entries_bytes = (uint64_t)get32(header + GPT_ENTRY_COUNT, LITTLE) *
	    get32(header + GPT_ENTRY_SIZE, LITTLE);

	return move_image_end(&move, sector_bytes,
		   round_up(entries_bytes, sector_bytes) + sector_bytes, is_fixed, err) &&
	    move_gpt(&move, sector_bytes, header, err) && move_slices_and_labels(&move, err);
}
