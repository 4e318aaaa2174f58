/* An MBR, with its chain of extended tables; or the one that protects a GPT. */
#include "disk/write.h"

#define CHS_CYLINDERS 1024

static void
put_chs(const struct disk_plan *plan, uint8_t *chs, uint64_t lba)
{
	uint64_t cylinder_sectors = plan->heads * plan->track_sectors;

	lba = min_u64(lba, CHS_CYLINDERS * cylinder_sectors - 1);

	uint64_t cylinder = lba / cylinder_sectors;

	chs[0] = (uint8_t)(lba / plan->track_sectors % plan->heads);
	chs[1] = (uint8_t)((lba % plan->track_sectors + 1) | cylinder >> 8 << 6);
	chs[2] = (uint8_t)cylinder;
}

void
mbr_put_extent(
    const struct disk_plan *plan, uint8_t *slot, uint64_t base, uint64_t start, uint64_t length)
{
	put_chs(plan, slot + SLOT_FIRST_CHS, start);
	put_chs(plan, slot + SLOT_LAST_CHS, start + length - 1);
	put32(slot + SLOT_START, LITTLE, start - base);
	put32(slot + SLOT_SECTORS, LITTLE, min_u64(length, UINT32_MAX));
}

static void
put_slot(const struct disk_plan *plan, uint8_t *sector, size_t index, uint64_t base,
    const struct planned_part *part)
{
	uint8_t *slot = sector + MBR_TABLE + index * SLOT_BYTES;

	if (part->length == 0)
		return;
	slot[SLOT_STATUS] = part->is_active ? SLOT_ACTIVE : 0;
	slot[SLOT_TYPE] = part->type.mbr;
	mbr_put_extent(plan, slot, base, part->start, part->length);
}

static bool
store(struct device *image, const struct disk_plan *plan, uint8_t *sector, uint64_t lba,
    struct fsimg_error *err)
{
	put16(sector + MBR_SIGNATURE_AT, LITTLE, MBR_SIGNATURE);
	return device_write(image, sector, SECTOR_BYTES, lba * plan->sector_bytes, err);
}

/* From the table of the first to the end of the last. */
static struct planned_part
extended(uint8_t type, const struct planned_part *first, const struct planned_part *last)
{
	return (struct planned_part){.type.mbr = type,
	    .start = first->start - 1,
	    .length = last->start + last->length - (first->start - 1)};
}

/* A logical partition counts from its own table, and the next table from the first. */
static bool
write_logical(
    struct device *image, const struct disk_plan *plan, uint8_t *mbr, struct fsimg_error *err)
{
	const struct planned_part *first = &plan->slices[MBR_SLOTS - 1];
	const struct planned_part *last = &plan->slices[plan->slice_count - 1];
	struct planned_part all = extended(MBR_EXTENDED_LBA, first, last);

	put_slot(plan, mbr, MBR_SLOTS - 1, 0, &all);
	for (const struct planned_part *part = first; part <= last; part++) {
		uint8_t sector[SECTOR_BYTES] = {0};

		put_slot(plan, sector, 0, part->start - 1, part);
		if (part < last) {
			struct planned_part next = extended(MBR_EXTENDED, part + 1, part + 1);

			put_slot(plan, sector, 1, all.start, &next);
		}
		if (!store(image, plan, sector, part->start - 1, err))
			return false;
	}
	return true;
}

bool
mbr_write(
    struct device *image, const struct disk_plan *plan, uint64_t *seed, struct fsimg_error *err)
{
	uint8_t sector[SECTOR_BYTES] = {0};
	bool has_logical = plan->slice_count > MBR_SLOTS;

	if (plan->boot_code_bytes > 0)
		memcpy(sector, plan->boot_code, min_u64(plan->boot_code_bytes, MBR_TABLE));
	if (plan->outer == OUTER_GPT) {
		put_slot(plan, sector, 0, 0,
		    &(struct planned_part){
			.type.mbr = MBR_PROTECTIVE, .start = 1, .length = plan->sectors - 1});
		return store(image, plan, sector, 0, err);
	}

	/* Older boot code reaches into the place of the id. */
	if (get32(sector + MBR_ID, LITTLE) == 0)
		put32(sector + MBR_ID, LITTLE, next_id(seed) | 1);
	for (size_t i = 0; i < (has_logical ? MBR_SLOTS - 1 : plan->slice_count); i++)
		put_slot(plan, sector, i, 0, &plan->slices[i]);
	return (!has_logical || write_logical(image, plan, sector, err)) &&
	    store(image, plan, sector, 0, err);
}
