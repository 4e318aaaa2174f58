#include "disk/wrap.h"

#include "base/hash.h"
#include "disk/layout.h"
#include "ufs/format.h"

#include <zlib.h>

#define ALIGNMENT_BYTES MIB
#define GPT_ENTRIES 128
#define GPT_ENTRY_SECTORS (GPT_ENTRIES * ENTRY_BYTES / SECTOR_BYTES)

/* An invented geometry, whose cylinder is the alignment. */
enum {
	HEADS = 64,
	TRACK_SECTORS = 32,
	CYLINDER_SECTORS = HEADS * TRACK_SECTORS,
	CHS_CYLINDERS = 1024
};
enum { DRIVE_SCSI = 4, USUAL_RPM = 3600, BOOT_AREA_BYTES = 8192, LABEL_ENTRIES = 8 };

/* In sectors. */
struct plan {
	struct device *image;
	const struct volume *vol;
	uint64_t total, start, length;
	uint64_t seed;
};

uint64_t
wrap_head_bytes(enum fsimg_wrapper wrapper)
{
	return wrapper == FSIMG_WRAP_NONE ? 0 : ALIGNMENT_BYTES;
}

uint64_t
wrap_tail_bytes(enum fsimg_wrapper wrapper)
{
	return wrapper == FSIMG_WRAP_GPT ? ALIGNMENT_BYTES : 0;
}

bool
wrap_check_size(enum fsimg_wrapper wrapper, uint64_t image_bytes, struct fsimg_error *err)
{
	if (wrapper > FSIMG_WRAP_BSD)
		return fail(err, FSIMG_INVALID, "there is no such kind of label");
	if ((wrapper == FSIMG_WRAP_MBR || wrapper == FSIMG_WRAP_BSD) &&
	    image_bytes / SECTOR_BYTES > UINT32_MAX)
		return fail(
		    err, FSIMG_LIMIT, "an MBR or a disklabel describes less than 2 TiB; use a GPT");
	return true;
}

static uint64_t
next_id(struct plan *plan)
{
	plan->seed += GOLDEN_RATIO;
	return split_mix(plan->seed);
}

/* Marked as version 4, variant 1. */
static void
put_guid(struct plan *plan, uint8_t *guid)
{
	put64(guid, LITTLE, next_id(plan));
	put64(guid + 8, LITTLE, next_id(plan));
	guid[7] = (guid[7] & 0x0f) | 0x40;
	guid[8] = (guid[8] & 0x3f) | 0x80;
}

static bool
put_sectors(const struct plan *plan, const uint8_t *data, uint64_t count, uint64_t lba,
    struct fsimg_error *err)
{
	return device_write(plan->image, data, count * SECTOR_BYTES, lba * SECTOR_BYTES, err);
}

static void
put_chs(uint8_t *chs, uint64_t lba)
{
	lba = min_u64(lba, CHS_CYLINDERS * CYLINDER_SECTORS - 1);

	uint64_t cylinder = lba / CYLINDER_SECTORS;

	chs[0] = (uint8_t)(lba / TRACK_SECTORS % HEADS);
	chs[1] = (uint8_t)((lba % TRACK_SECTORS + 1) | cylinder >> 8 << 6);
	chs[2] = (uint8_t)cylinder;
}

static bool
write_mbr(struct plan *plan, uint8_t type, uint64_t start, uint64_t length, struct fsimg_error *err)
{
	uint8_t sector[SECTOR_BYTES] = {0}, *slot = sector + MBR_TABLE;

	if (type != MBR_PROTECTIVE) {
		put32(sector + MBR_ID, LITTLE, next_id(plan) | 1);
		slot[SLOT_STATUS] = SLOT_ACTIVE;
	}
	slot[SLOT_TYPE] = type;
	put_chs(slot + SLOT_FIRST_CHS, start);
	put_chs(slot + SLOT_LAST_CHS, start + length - 1);
	put32(slot + SLOT_START, LITTLE, start);
	put32(slot + SLOT_SECTORS, LITTLE, min_u64(length, UINT32_MAX));
	put16(sector + MBR_SIGNATURE_AT, LITTLE, MBR_SIGNATURE);
	return put_sectors(plan, sector, 1, 0, err);
}

static bool
write_gpt_copy(const struct plan *plan, uint8_t *header, const uint8_t *entries, bool is_backup,
    struct fsimg_error *err)
{
	uint64_t last = plan->total - 1, own = is_backup ? last : 1;
	uint64_t entries_lba = is_backup ? last - GPT_ENTRY_SECTORS : 2;

	put64(header + GPT_OWN_LBA, LITTLE, own);
	put64(header + GPT_OTHER_LBA, LITTLE, is_backup ? 1 : last);
	put64(header + GPT_ENTRIES_LBA, LITTLE, entries_lba);
	put32(header + GPT_HEADER_CRC, LITTLE, 0);
	put32(header + GPT_HEADER_CRC, LITTLE, crc32_z(0, header, GPT_HEADER_BYTES));
	return put_sectors(plan, entries, GPT_ENTRY_SECTORS, entries_lba, err) &&
	    put_sectors(plan, header, 1, own, err);
}

static bool
write_gpt(struct plan *plan, struct fsimg_error *err)
{

	uint8_t header[SECTOR_BYTES] = GPT_MAGIC, entries[GPT_ENTRIES * ENTRY_BYTES] = {0};

	memcpy(entries + ENTRY_TYPE, plan->vol->kind->gpt_type, GUID_BYTES);
	put_guid(plan, entries + ENTRY_GUID);
	put64(entries + ENTRY_FIRST, LITTLE, plan->start);
	put64(entries + ENTRY_LAST, LITTLE, plan->start + plan->length - 1);
	put32(header + GPT_REVISION_AT, LITTLE, GPT_REVISION);
	put32(header + GPT_HEADER_SIZE, LITTLE, GPT_HEADER_BYTES);
	put64(header + GPT_FIRST_USABLE, LITTLE, 2 + GPT_ENTRY_SECTORS);
	put64(header + GPT_LAST_USABLE, LITTLE, plan->total - 2 - GPT_ENTRY_SECTORS);
	put_guid(plan, header + GPT_DISK_GUID);
	put32(header + GPT_ENTRY_COUNT, LITTLE, GPT_ENTRIES);
	put32(header + GPT_ENTRY_SIZE, LITTLE, ENTRY_BYTES);
	put32(header + GPT_ENTRIES_CRC, LITTLE, crc32_z(0, entries, sizeof(entries)));
	return write_gpt_copy(plan, header, entries, true, err) &&
	    write_gpt_copy(plan, header, entries, false, err) &&
	    write_mbr(plan, MBR_PROTECTIVE, 1, plan->total - 1, err);
}

static void
put_part(uint8_t *label, enum byte_order order, size_t index, uint64_t start, uint64_t length)
{
	put32(label + LABEL_TABLE + index * PART_BYTES + PART_START, order, start);
	put32(label + LABEL_TABLE + index * PART_BYTES + PART_SECTORS, order, length);
}

/* It governs the disk from sector `base` on, and has the volume's byte order and NetBSD's ways. */
static bool
write_label(const struct plan *plan, uint64_t base, struct fsimg_error *err)
{
	static const char type_name[] = "image";
	const struct volume *vol = plan->vol;
	enum byte_order order = vol->order;
	uint8_t label[SECTOR_BYTES] = {0}, *part = label + LABEL_TABLE;

	put32(label, order, LABEL_MAGIC);
	put16(label + LABEL_DRIVE_TYPE, order, DRIVE_SCSI);
	memcpy(label + LABEL_TYPE_NAME, type_name, sizeof(type_name));
	put32(label + LABEL_SECTOR_SIZE, order, SECTOR_BYTES);
	put32(label + LABEL_TRACK_SECTORS, order, TRACK_SECTORS);
	put32(label + LABEL_HEADS, order, HEADS);
	put32(label + LABEL_CYLINDERS, order, plan->total / CYLINDER_SECTORS);
	put32(label + LABEL_CYLINDER_SECTORS, order, CYLINDER_SECTORS);
	put32(label + LABEL_SECTORS, order, plan->total);
	put16(label + LABEL_RPM, order, USUAL_RPM);
	put16(label + LABEL_INTERLEAVE, order, 1);
	put32(label + LABEL_MAGIC2, order, LABEL_MAGIC);
	put16(label + LABEL_COUNT, order, LABEL_ENTRIES);
	put32(label + LABEL_BOOT_SIZE, order, BOOT_AREA_BYTES);
	put32(label + LABEL_SUPER_SIZE, order, BOOT_AREA_BYTES);
	put_part(label, order, 0, plan->start, plan->length);
	put32(part + PART_FSIZE, order, vol->frag_bytes);
	part[PART_TYPE] = vol->kind->label_type;
	part[PART_FRAG] = (uint8_t)(vol->block_bytes / vol->frag_bytes);
	put_part(label, order, PART_RAW, base, plan->total - base);
	put_part(label, order, PART_WHOLE_DISK, 0, plan->total);
	put16(label + LABEL_CHECKSUM, order, label_checksum(label, LABEL_ENTRIES, order));
	return put_sectors(plan, label, 1, base + 1, err);
}

bool
wrap_volume(struct device *image, uint64_t image_bytes, enum fsimg_wrapper wrapper,
    const struct volume *vol, uint64_t seed, struct fsimg_error *err)
{
	uint64_t head = wrap_head_bytes(wrapper),
		 room = sub_capped(image_bytes, head + wrap_tail_bytes(wrapper));
	struct plan plan = {image, vol, image_bytes / SECTOR_BYTES, head / SECTOR_BYTES,
	    room / SECTOR_BYTES, seed ^ image_bytes << 20};

	if (!wrap_check_size(wrapper, image_bytes, err))
		return false;
	if (room < vol->size_bytes)
		return fail(
		    err, FSIMG_NO_SPACE, "the image has no room for both the volume and its label");
	switch (wrapper) {
	case FSIMG_WRAP_GPT:
		return write_gpt(&plan, err);
	case FSIMG_WRAP_MBR:
		return write_label(&plan, plan.start, err) &&
		    write_mbr(&plan, MBR_NETBSD, plan.start, plan.length, err);
	case FSIMG_WRAP_BSD:
		return write_label(&plan, 0, err);
	default:
		return true;
	}
}
