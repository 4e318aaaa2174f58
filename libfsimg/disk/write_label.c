/* A BSD disklabel, in sector 1 of what it governs, by the rules of ufs/system.h. */
#include "disk/write.h"

enum { DRIVE_SCSI = 4, USUAL_RPM = 3600 };

/* What a label says of a volume that is yet to be made. */
#define USUAL_BLOCK_BYTES (16 * KIB)
#define USUAL_FRAG_BYTES (2 * KIB)

bool
letter_is_reserved(const struct system *system, size_t index)
{
	return index == PART_RAW || (index == PART_WHOLE_DISK && system->label_d_is_disk);
}

static size_t
letter_count(const struct disk_plan *plan)
{
	size_t count = MAX_LETTERS;

	while (count > plan->system->label_entries && plan->letters[count - 1].length == 0)
		count--;
	return count;
}

struct fsimg_range
label_place(const struct disk_plan *plan)
{
	return (struct fsimg_range){
	    plan->sector_bytes, LABEL_TABLE + letter_count(plan) * PART_BYTES};
}

void
label_seal(uint8_t *label, enum byte_order order)
{
	put16(label + LABEL_CHECKSUM, order, 0);
	put16(label + LABEL_CHECKSUM, order,
	    label_checksum(label, get16(label + LABEL_COUNT, order), order));
}

static void
put_block_sizes(const struct disk_plan *plan, uint8_t *entry, const struct planned_part *part)
{
	bool is_known = part->frag_bytes != 0;
	uint64_t block = is_known ? part->block_bytes : USUAL_BLOCK_BYTES;
	uint64_t frag = is_known ? part->frag_bytes : max_u64(USUAL_FRAG_BYTES, plan->sector_bytes);

	if (plan->system->label_version == 0) {
		put32(entry + PART_FSIZE, plan->order, frag);
		entry[PART_FRAG] = (uint8_t)(block / frag);
		return;
	}
	entry[PART_FRAG] =
	    (uint8_t)(log2_u64(div_up(block, 4 * KIB)) << 3 | (log2_u64(block / frag) + 1));
	put16(entry + PART_CPG, plan->order, 1);
}

static void
put_letter(
    const struct disk_plan *plan, uint8_t *label, size_t index, const struct planned_part *part)
{
	uint8_t *entry = label + LABEL_TABLE + index * PART_BYTES;

	if (part->length == 0)
		return;

	uint64_t start =
	    part->start - (plan->system->label_counts_from_slice ? plan->label_start : 0);

	put32(entry + PART_START, plan->order, start);
	put32(entry + PART_SECTORS, plan->order, part->length);
	if (plan->system->label_version != 0) {
		put16(entry + PART_OPENBSD_START_HIGH, plan->order, start >> 32);
		put16(entry + PART_OPENBSD_SECTORS_HIGH, plan->order, part->length >> 32);
	}
	entry[PART_TYPE] = part->type.label;
	if (part->type.use == USE_VOLUME)
		put_block_sizes(plan, entry, part);
}

/* OpenBSD has an id and its share of the disk, where the others have the drive's speed. */
static void
put_version_1(const struct disk_plan *plan, uint8_t *label, uint64_t *seed)
{
	enum byte_order order = plan->order;
	uint64_t end = plan->label_start + plan->label_sectors;

	put64(label + LABEL_OPENBSD_ID, order, next_id(seed) | 1);
	put16(label + LABEL_OPENBSD_START_HIGH, order, plan->label_start >> 32);
	put16(label + LABEL_OPENBSD_END_HIGH, order, end >> 32);
	put32(label + LABEL_OPENBSD_START, order, plan->label_start);
	put32(label + LABEL_OPENBSD_END, order, end);
	put16(label + LABEL_OPENBSD_SECTORS_HIGH, order, plan->sectors >> 32);
	put16(label + LABEL_OPENBSD_VERSION, order, plan->system->label_version);
}

bool
label_write(
    struct device *image, const struct disk_plan *plan, uint64_t *seed, struct fsimg_error *err)
{
	static const char type_name[] = "image";
	const struct system *system = plan->system;
	enum byte_order order = plan->order;
	struct planned_part disk = {.length = plan->sectors};
	struct planned_part slice = {.start = plan->label_start, .length = plan->label_sectors};
	uint64_t sectors = system->label_counts_from_slice ? slice.length : disk.length;
	uint64_t cylinder_sectors = plan->heads * plan->track_sectors;
	struct fsimg_range place = label_place(plan);
	uint8_t label[SECTOR_BYTES] = {0};

	put32(label, order, LABEL_MAGIC);
	put16(label + LABEL_DRIVE_TYPE, order, DRIVE_SCSI);
	memcpy(label + LABEL_TYPE_NAME, type_name, sizeof(type_name));
	put32(label + LABEL_SECTOR_SIZE, order, plan->sector_bytes);
	put32(label + LABEL_TRACK_SECTORS, order, plan->track_sectors);
	put32(label + LABEL_HEADS, order, plan->heads);
	put32(label + LABEL_CYLINDERS, order, max_u64(1, sectors / cylinder_sectors));
	put32(label + LABEL_CYLINDER_SECTORS, order, cylinder_sectors);
	put32(label + LABEL_SECTORS, order, sectors);
	if (system->label_version != 0) {
		put_version_1(plan, label, seed);
	} else {
		put16(label + LABEL_RPM, order, USUAL_RPM);
		put16(label + LABEL_INTERLEAVE, order, 1);
	}
	put32(label + LABEL_MAGIC2, order, LABEL_MAGIC);
	put16(label + LABEL_COUNT, order, letter_count(plan));
	put32(label + LABEL_BOOT_SIZE, order, BOOT_AREA_BYTES);
	put32(label + LABEL_SUPER_SIZE, order, BOOT_AREA_BYTES);
	for (size_t i = 0; i < letter_count(plan); i++)
		put_letter(plan, label, i, &plan->letters[i]);
	put_letter(plan, label, PART_RAW, system->label_c_is_disk ? &disk : &slice);
	if (system->label_d_is_disk)
		put_letter(plan, label, PART_WHOLE_DISK, &disk);
	label_seal(label, order);
	return device_write(
	    image, label, place.length, slice.start * plan->sector_bytes + place.offset, err);
}
