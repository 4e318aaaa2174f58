#include "disk/layout.h"
#include "disk/table.h"

#include <stdio.h>

#define MAX_ENTRIES 22 /* all that a sector holds */

struct label {
	uint8_t raw[SECTOR_BYTES];
	enum byte_order order;
	size_t count;
	uint64_t sector_bytes;
	uint64_t place;
};

/* In sectors. */
struct entry {
	uint64_t start, length;
	uint8_t type;
};

static bool
read_at(struct device *image, uint64_t offset, struct label *label)
{
	const uint8_t *raw = label->raw;

	if (!table_peek(image, label->raw, sizeof(label->raw), offset))
		return false;
	label->order = get32(raw, LITTLE) == LABEL_MAGIC ? LITTLE : BIG;
	label->count = get16(raw + LABEL_COUNT, label->order);
	label->sector_bytes = get32(raw + LABEL_SECTOR_SIZE, label->order);
	return get32(raw, label->order) == LABEL_MAGIC &&
	    get32(raw + LABEL_MAGIC2, label->order) == LABEL_MAGIC && label->count <= MAX_ENTRIES &&
	    label_checksum(raw, label->count, label->order) == 0 &&
	    is_power_of_two(label->sector_bytes) && label->sector_bytes >= SECTOR_BYTES &&
	    label->sector_bytes <= LARGE_SECTOR_BYTES;
}

/* Most ports have it in sector 1, and the others within sector 0. */
static bool
find_label(struct device *image, uint64_t base, struct label *label)
{
	static const uint64_t places[] = {
	    SECTOR_BYTES, LARGE_SECTOR_BYTES, 64, 128, 0, 2 * SECTOR_BYTES, 4 * SECTOR_BYTES};

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		label->place = places[i];
		if (read_at(image, base + places[i], label))
			return true;
	}
	return false;
}

static struct entry
entry_of(const struct label *label, size_t index)
{
	const uint8_t *raw = label->raw + LABEL_TABLE + index * PART_BYTES;
	enum byte_order order = label->order;

	if (index >= label->count)
		return (struct entry){0};

	struct entry entry = {
	    get32(raw + PART_START, order), get32(raw + PART_SECTORS, order), raw[PART_TYPE]};

	if (get16(label->raw + LABEL_OPENBSD_VERSION, order) == 1) {
		entry.start |= (uint64_t)get16(raw + PART_OPENBSD_START_HIGH, order) << 32;
		entry.length |= (uint64_t)get16(raw + PART_OPENBSD_SECTORS_HIGH, order) << 32;
	}
	return entry;
}

/* An image of one slice has a label whose starts still count from the disk that it was cut from. */
static bool
is_cut_from_disk(const struct device *image, const struct label *label)
{
	struct entry raw = entry_of(label, PART_RAW);
	uint64_t sectors = image->size_bytes / label->sector_bytes;

	if (raw.length <= sectors && sectors < raw.start + raw.length)
		return true;
	for (size_t i = 0; i < label->count; i++) {
		if (entry_of(label, i).length > 0 && entry_of(label, i).start == 0)
			return false;
	}
	return true;
}

static void
set_type(struct partition *part, uint8_t type)
{
	static const char *const names[] = {[BSD_UNUSED] = "unused",
	    [BSD_SWAP] = "swap",
	    [BSD_FFS] = "4.2BSD",
	    [BSD_MSDOS] = "MSDOS",
	    [BSD_LFS] = "4.4LFS",
	    [BSD_APPLE_UFS] = "Apple UFS"};

	if (type < COUNT_OF(names) && names[type] != NULL)
		snprintf(part->type, sizeof(part->type), "%s", names[type]);
	else
		snprintf(part->type, sizeof(part->type), "%u", type);
	part->expects_volume = type == BSD_FFS || type == BSD_LFS || type == BSD_APPLE_UFS;
}

struct partition
letter_of(const struct partition *slice, const char *scheme, size_t index, uint8_t type)
{
	struct partition part = {.scheme = scheme,
	    .letter = (char)('a' + index),
	    .sector_bytes = SECTOR_BYTES,
	    .table_at = NO_TABLE,
	    .slot = index};

	if (slice != NULL) {
		part.number = slice->number;
		part.os = slice->os;
	}
	snprintf(
	    part.name, sizeof(part.name), "%.10s%c", slice == NULL ? "" : slice->name, part.letter);
	set_type(&part, type);
	return part;
}

struct fsimg_range
disklabel_place(struct device *image, uint64_t base)
{
	struct label label;

	if (!find_label(image, base, &label))
		return (struct fsimg_range){0};
	return (struct fsimg_range){label.place, LABEL_TABLE + label.count * PART_BYTES};
}

/*
 * FreeBSD has counted both from the disk and from the slice, but "c" is always where the slice is.
 */
bool
disklabel_read(struct device *image, const struct partition *slice, partition_list *table,
    struct fsimg_error *err)
{
	uint64_t base = slice == NULL ? 0 : slice->offset_bytes;
	struct label label;

	if (!find_label(image, base, &label))
		return other_label_read(image, slice, table, err);

	bool is_relative =
	    slice == NULL ? is_cut_from_disk(image, &label) : !slice->counts_from_disk;
	uint64_t origin = is_relative ? entry_of(&label, PART_RAW).start : 0;

	for (size_t i = 0; i < label.count; i++) {
		struct entry entry = entry_of(&label, i);
		struct partition part = letter_of(slice, "bsd", i, entry.type);

		part.offset_bytes =
		    (is_relative ? base : 0) + (entry.start - origin) * label.sector_bytes;
		part.size_bytes = entry.length * label.sector_bytes;
		part.sector_bytes = label.sector_bytes;
		part.table_at = base + label.place;
		part.is_container =
		    entry.type == BSD_UNUSED && (i == PART_RAW || i == PART_WHOLE_DISK);
		if (get16(label.raw + LABEL_OPENBSD_VERSION, label.order) == 1)
			part.os = FSIMG_OS_OPENBSD;
		if (entry.start >= origin && !table_add(table, &part, err))
			return false;
	}
	return true;
}
