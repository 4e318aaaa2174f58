#include "disk/layout.h"
#include "disk/table.h"

#include <stdio.h>

static const struct {
	uint8_t type;
	const char *name;
} type_names[] = {
    {0x01, "FAT"},
    {0x04, "FAT"},
    {0x05, "extended"},
    {0x06, "FAT"},
    {0x07, "NTFS or exFAT"},
    {0x0b, "FAT"},
    {0x0c, "FAT"},
    {0x0e, "FAT"},
    {0x0f, "extended"},
    {0x6c, "DragonFly"},
    {0x82, "Linux swap"},
    {0x83, "Linux"},
    {0x85, "extended"},
    {MBR_FREEBSD, "FreeBSD"},
    {MBR_OPENBSD, "OpenBSD"},
    {MBR_APPLE_UFS, "Apple UFS"},
    {MBR_NETBSD, "NetBSD"},
    {0xef, "EFI system"},
};

static const uint8_t *
slot_of(const uint8_t *sector, unsigned index)
{
	return sector + MBR_TABLE + index * SLOT_BYTES;
}

static bool
is_extended(const uint8_t *slot)
{
	return slot[SLOT_TYPE] == MBR_EXTENDED || slot[SLOT_TYPE] == MBR_EXTENDED_LBA ||
	    slot[SLOT_TYPE] == 0x85;
}

static bool
is_used(const uint8_t *slot)
{
	return slot[SLOT_TYPE] != 0 && get32(slot + SLOT_SECTORS, LITTLE) != 0;
}

/* Boot code has the signature too, but seldom four possible status bytes. */
static bool
read_sector(struct device *image, uint64_t offset, uint8_t *sector)
{
	if (!table_peek(image, sector, SECTOR_BYTES, offset) ||
	    get16(sector + MBR_SIGNATURE_AT, LITTLE) != MBR_SIGNATURE)
		return false;
	for (unsigned i = 0; i < MBR_SLOTS; i++) {
		if ((slot_of(sector, i)[SLOT_STATUS] & ~SLOT_ACTIVE) != 0)
			return false;
	}
	return true;
}

enum mbr_kind
mbr_kind(struct device *image)
{
	uint8_t sector[SECTOR_BYTES];
	enum mbr_kind kind = MBR_ABSENT;

	if (!read_sector(image, 0, sector))
		return MBR_ABSENT;
	for (unsigned i = 0; i < MBR_SLOTS; i++) {
		if (slot_of(sector, i)[SLOT_TYPE] == MBR_PROTECTIVE)
			return MBR_GUARDS_GPT;
		if (is_used(slot_of(sector, i)))
			kind = MBR_ORDINARY;
	}
	return kind;
}

/* One sector of slots: the MBR itself, or the table of a logical partition. */
struct slots {
	uint8_t sector[SECTOR_BYTES];
	uint64_t lba, sector_bytes;
	uint64_t link_at;
};

static bool
add_slot(const struct slots *slots, unsigned index, unsigned number, partition_list *table,
    struct fsimg_error *err)
{
	const uint8_t *slot = slot_of(slots->sector, index);
	uint64_t base = slots->lba, sector_bytes = slots->sector_bytes;
	uint8_t type = slot[SLOT_TYPE];
	struct partition slice = {
	    .scheme = "mbr",
	    .number = number,
	    .offset_bytes = (base + get32(slot + SLOT_START, LITTLE)) * sector_bytes,
	    .size_bytes = get32(slot + SLOT_SECTORS, LITTLE) * sector_bytes,
	    .sector_bytes = sector_bytes,
	    .is_container = is_extended(slot),
	    .expects_volume = type == MBR_FREEBSD || type == MBR_OPENBSD || type == MBR_APPLE_UFS ||
		type == MBR_NETBSD,
	    .counts_from_disk = type == MBR_OPENBSD || type == MBR_NETBSD,
	    .os = type == MBR_FREEBSD ? FSIMG_OS_FREEBSD
		: type == MBR_OPENBSD ? FSIMG_OS_OPENBSD
				      : FSIMG_OS_ANY,
	    .table_at = base * sector_bytes,
	    .slot = index,
	    .link_at = slots->link_at,
	};

	snprintf(slice.name, sizeof(slice.name), "%u", number);
	snprintf(slice.type, sizeof(slice.type), "0x%02x", type);
	for (size_t i = 0; i < COUNT_OF(type_names); i++) {
		if (type_names[i].type == type)
			snprintf(slice.type, sizeof(slice.type), "%s", type_names[i].name);
	}
	return table_add(table, &slice, err);
}

static bool
was_seen(const uint64_t *seen, size_t count, uint64_t lba)
{
	for (size_t i = 0; i < count; i++) {
		if (seen[i] == lba)
			return true;
	}
	return false;
}

/* A logical partition counts from its own table, and the next table from the first. */
static bool
add_logical(struct device *image, uint64_t first, uint64_t sector_bytes, unsigned *number,
    partition_list *table, struct fsimg_error *err)
{
	struct slots slots = {.sector_bytes = sector_bytes};
	uint64_t seen[MAX_LOGICAL + 1] = {0}, next = first, link_at = 0;

	for (size_t count = 1;
	     !was_seen(seen, count, next) && read_sector(image, next * sector_bytes, slots.sector);
	     count++) {
		if (count > MAX_LOGICAL)
			return fail(err, FSIMG_LIMIT,
			    "there are more than %d extended partition tables", MAX_LOGICAL);
		slots.lba = seen[count] = next;
		slots.link_at = link_at;
		for (unsigned i = 0; i < MBR_SLOTS; i++) {
			const uint8_t *slot = slot_of(slots.sector, i);

			if (is_extended(slot)) {
				next = first + get32(slot + SLOT_START, LITTLE);
				link_at = slots.lba * sector_bytes + MBR_TABLE + i * SLOT_BYTES;
			} else if (is_used(slot) && !add_slot(&slots, i, (*number)++, table, err)) {
				return false;
			}
		}
	}
	return true;
}

bool
mbr_read(
    struct device *image, uint64_t sector_bytes, partition_list *table, struct fsimg_error *err)
{
	struct slots slots = {.sector_bytes = sector_bytes};
	uint8_t *sector = slots.sector;
	unsigned logical = MBR_SLOTS + 1;

	if (!read_sector(image, 0, sector))
		return true;
	for (unsigned i = 0; i < MBR_SLOTS; i++) {
		if (is_used(slot_of(sector, i)) && !add_slot(&slots, i, i + 1, table, err))
			return false;
	}
	for (unsigned i = 0; i < MBR_SLOTS; i++) {
		const uint8_t *slot = slot_of(sector, i);

		if (is_extended(slot) &&
		    !add_logical(image, get32(slot + SLOT_START, LITTLE), sector_bytes, &logical,
			table, err))
			return false;
	}
	return true;
}
