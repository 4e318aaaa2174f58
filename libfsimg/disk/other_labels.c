/* The labels of Sun, NeXT and DragonFly, which are only read. */
#include "disk/layout.h"
#include "disk/table.h"

#include <zlib.h>

/* SunOS, and Solaris on SPARC: big-endian, in sector 0. Starts are in cylinders. */
enum {
	SUN_TAGS = 142,
	SUN_SANITY_AT = 188,
	SUN_HEADS = 436,
	SUN_TRACK_SECTORS = 438,
	SUN_TABLE = 444,
	SUN_MAGIC_AT = 508,
	SUN_MAGIC = 0xdabe,
	SUN_ENTRIES = 8,
	SUN_ENTRY_BYTES = 8,
	SUN_TAG_BYTES = 4,
};
#define SUN_SANITY 0x600ddeee
enum { TAG_NONE = 0, TAG_BOOT = 1, TAG_SWAP = 3, TAG_BACKUP = 5, TAG_HOME = 8 };

/* Solaris on x86: little-endian, in sector 1 of its slice. Starts are in sectors. */
enum {
	X86_SANITY_AT = 12,
	X86_TABLE = 72,
	X86_ENTRIES = 16,
	X86_START = 4,
	X86_SECTORS = 8,
	X86_ENTRY_BYTES = 12,
};

/* NeXT: big-endian. It counts in its own sectors, from the end of a "front porch". */
#define NEXT_MAGIC "dlV3"
enum {
	NEXT_OWN_SECTOR = 4,
	NEXT_SECTOR_SIZE = 92,
	NEXT_FRONT = 112,
	NEXT_TABLE = 190,
	NEXT_ENTRIES = 8,
	NEXT_ENTRY_BYTES = 46,
	NEXT_CHECKSUM = 558,
	NEXT_COPIES = 4,
	NEXT_COPY_SECTORS = 15,
};

/* DragonFly: little-endian, at byte 512. It counts in bytes, from the start of its slice. */
#define DRAGONFLY_MAGIC 0xc4464c59
enum {
	DRAGONFLY_CRC = 4,
	DRAGONFLY_COUNT = 12,
	DRAGONFLY_TABLE = 200,
	DRAGONFLY_ENTRIES = 16,
	DRAGONFLY_SIZE = 8,
	DRAGONFLY_TYPE = 16,
	DRAGONFLY_ENTRY_BYTES = 64,
};

struct search {
	struct device *image;
	const struct partition *slice;
	uint64_t base;
	partition_list *table;
};

/* The offset counts from `origin`. Leaves out what no disk could hold. */
static bool
add_letter(const struct search *search, struct partition part, uint64_t origin,
    struct fsimg_range range, struct fsimg_error *err)
{
	part.offset_bytes = add_capped(origin, range.offset);
	part.size_bytes = range.length;
	return !fits_within(part.offset_bytes, part.size_bytes, INT64_MAX) ||
	    table_add(search->table, &part, err);
}

static bool
read_sun_sector(const struct search *search, uint64_t offset, enum byte_order order, uint8_t *raw)
{
	uint16_t sum = 0;

	if (!table_peek(search->image, raw, SECTOR_BYTES, search->base + offset))
		return false;
	for (size_t at = 0; at < SECTOR_BYTES; at += 2)
		sum ^= get16(raw + at, order);
	return get16(raw + SUN_MAGIC_AT, order) == SUN_MAGIC && sum == 0;
}

bool
sun_label_is_at(struct device *image, uint64_t base)
{
	uint8_t raw[SECTOR_BYTES];

	return read_sun_sector(&(struct search){.image = image, .base = base}, 0, BIG, raw);
}

/* With no tags, custom has swap on "b" and the whole disk on "c". */
static struct partition
sun_letter(const struct search *search, size_t index, unsigned tag)
{
	bool is_whole = tag == TAG_BACKUP || (tag == TAG_NONE && index == PART_RAW);
	bool is_swap = tag == TAG_SWAP || (tag == TAG_NONE && index == 1);
	bool is_other = is_whole || tag == TAG_BOOT || tag > TAG_HOME;
	struct partition part = letter_of(search->slice, "sun", index,
	    is_other      ? BSD_UNUSED
		: is_swap ? BSD_SWAP
			  : BSD_FFS);

	part.is_container = is_whole;
	return part;
}

static bool
read_sun(const struct search *search, struct fsimg_error *err)
{
	uint8_t raw[SECTOR_BYTES];

	if (!read_sun_sector(search, 0, BIG, raw))
		return true;

	bool has_tags = get32(raw + SUN_SANITY_AT, BIG) == SUN_SANITY;
	uint64_t cylinder_bytes =
	    SECTOR_BYTES * get16(raw + SUN_HEADS, BIG) * get16(raw + SUN_TRACK_SECTORS, BIG);

	for (size_t i = 0; i < SUN_ENTRIES; i++) {
		const uint8_t *entry = raw + SUN_TABLE + i * SUN_ENTRY_BYTES;
		unsigned tag = has_tags ? get16(raw + SUN_TAGS + i * SUN_TAG_BYTES, BIG) : TAG_NONE;
		struct fsimg_range range = {mul_capped(get32(entry, BIG), cylinder_bytes),
		    get32(entry + sizeof(uint32_t), BIG) * SECTOR_BYTES};

		if (!add_letter(search, sun_letter(search, i, tag), search->base, range, err))
			return false;
	}
	return true;
}

static bool
read_solaris_x86(const struct search *search, struct fsimg_error *err)
{
	uint8_t raw[SECTOR_BYTES];

	if (!read_sun_sector(search, SECTOR_BYTES, LITTLE, raw) ||
	    get32(raw + X86_SANITY_AT, LITTLE) != SUN_SANITY)
		return true;
	for (size_t i = 0; i < X86_ENTRIES; i++) {
		const uint8_t *entry = raw + X86_TABLE + i * X86_ENTRY_BYTES;
		struct fsimg_range range = {get32(entry + X86_START, LITTLE) * SECTOR_BYTES,
		    get32(entry + X86_SECTORS, LITTLE) * SECTOR_BYTES};

		if (!add_letter(search, sun_letter(search, i, get16(entry, LITTLE)), search->base,
			range, err))
			return false;
	}
	return true;
}

/* The checksum is a ones' complement sum, which leaves out what differs between the copies. */
static bool
read_next_copy(const struct search *search, uint64_t sector, uint8_t *raw)
{
	uint32_t sum = 0;

	if (!table_peek(
		search->image, raw, 2 * SECTOR_BYTES, search->base + sector * SECTOR_BYTES) ||
	    memcmp(raw, NEXT_MAGIC, sizeof(NEXT_MAGIC) - 1) != 0)
		return false;
	put32(raw + NEXT_OWN_SECTOR, BIG, 0);
	for (size_t at = 0; at < NEXT_CHECKSUM; at += 2) {
		sum += get16(raw + at, BIG);
		if (sum > UINT16_MAX)
			sum -= UINT16_MAX;
	}

	/* No such sum is 0, so that one was never filled in. */
	return get16(raw + NEXT_CHECKSUM, BIG) == sum || get16(raw + NEXT_CHECKSUM, BIG) == 0;
}

/* Within a slice too, its starts count from the disk. */
static bool
read_next(const struct search *search, struct fsimg_error *err)
{
	uint8_t raw[2 * SECTOR_BYTES];
	uint64_t copy = 0;

	while (!read_next_copy(search, copy * NEXT_COPY_SECTORS, raw)) {
		if (++copy == NEXT_COPIES)
			return true;
	}

	uint64_t unit_bytes = get32(raw + NEXT_SECTOR_SIZE, BIG);
	uint64_t front_bytes = get16(raw + NEXT_FRONT, BIG) * unit_bytes;

	for (size_t i = 0; i < NEXT_ENTRIES; i++) {
		const uint8_t *entry = raw + NEXT_TABLE + i * NEXT_ENTRY_BYTES;
		uint64_t start = get32(entry, BIG), length = get32(entry + sizeof(uint32_t), BIG);
		uint64_t origin = front_bytes;

		if (start > INT32_MAX || length > INT32_MAX)
			continue;
		/* Unless they cannot: the slice then holds the image of a whole disk. */
		if (origin + start * unit_bytes < search->base)
			origin += search->base;
		if (!add_letter(search, letter_of(search->slice, "next", i, BSD_FFS), origin,
			(struct fsimg_range){start * unit_bytes, length * unit_bytes}, err))
			return false;
	}
	return true;
}

static bool
read_dragonfly(const struct search *search, struct fsimg_error *err)
{
	uint8_t raw[DRAGONFLY_TABLE + DRAGONFLY_ENTRIES * DRAGONFLY_ENTRY_BYTES];

	if (!table_peek(search->image, raw, sizeof(raw), search->base + SECTOR_BYTES) ||
	    get32(raw, LITTLE) != DRAGONFLY_MAGIC)
		return true;

	uint32_t crc = get32(raw + DRAGONFLY_CRC, LITTLE);
	size_t count = get32(raw + DRAGONFLY_COUNT, LITTLE);

	put32(raw + DRAGONFLY_CRC, LITTLE, 0);
	if (count > DRAGONFLY_ENTRIES ||
	    crc32_z(0, raw, DRAGONFLY_TABLE + count * DRAGONFLY_ENTRY_BYTES) != crc)
		return true;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *entry = raw + DRAGONFLY_TABLE + i * DRAGONFLY_ENTRY_BYTES;
		struct partition part =
		    letter_of(search->slice, "dragonfly", i, entry[DRAGONFLY_TYPE]);
		struct fsimg_range range = {
		    get64(entry, LITTLE), get64(entry + DRAGONFLY_SIZE, LITTLE)};

		part.os = FSIMG_OS_ANY;
		if (!add_letter(search, part, search->base, range, err))
			return false;
	}
	return true;
}

bool
other_label_read(struct device *image, const struct partition *slice, partition_list *table,
    struct fsimg_error *err)
{
	static bool (*const readers[])(const struct search *, struct fsimg_error *) = {
	    read_sun, read_solaris_x86, read_next, read_dragonfly};
	struct search search = {image, slice, slice == NULL ? 0 : slice->offset_bytes, table};
	size_t before = table->count;

	for (size_t i = 0; i < COUNT_OF(readers) && table->count == before; i++) {
		if (!readers[i](&search, err))
			return false;
	}
	return true;
}
