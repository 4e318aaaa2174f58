#include "disk/boot_area.h"

#include "disk/layout.h"
#include "disk/table.h"

bool
boot_code_leaves_room(
    const uint8_t *code, size_t length, struct fsimg_range label, struct fsimg_error *err)
{
	if (length <= label.offset)
		return true;

	const uint8_t *there = code + label.offset;
	size_t overlap = min_u64(label.length, length - label.offset);
	bool is_label = overlap >= sizeof(uint32_t) &&
	    (get32(there, LITTLE) == LABEL_MAGIC || get32(there, BIG) == LABEL_MAGIC);

	return is_label || all_zero(there, overlap) ||
	    fail(err, FSIMG_INVALID,
		"the boot code leaves no room for the disklabel, at bytes %" PRIu64 " to %" PRIu64,
		label.offset, label.offset + label.length - 1);
}

/* It fills the first sector. Code that was saved from this disk has it there already. */
static bool
keep_sun_label(struct device *disk, uint64_t offset, uint8_t *area, struct fsimg_error *err)
{
	uint8_t label[SECTOR_BYTES];

	if (!device_read(disk, label, sizeof(label), offset, err))
		return false;
	if (!all_zero(area, sizeof(label)) && memcmp(area, label, sizeof(label)) != 0)
		return fail(err, FSIMG_INVALID,
		    "the boot code leaves no room for the Sun label, at bytes 0 to 511");
	memcpy(area, label, sizeof(label));
	return true;
}

bool
boot_area_merge(struct device *disk, uint64_t offset, const uint8_t *code, size_t length,
    uint8_t *area, struct fsimg_error *err)
{
	struct fsimg_range label = disklabel_place(disk, offset);
	enum mbr_kind mbr = offset == 0 ? mbr_kind(disk) : MBR_ABSENT;
	bool has_mbr = mbr != MBR_ABSENT, has_sun = sun_label_is_at(disk, offset);

	memset(area, 0, BOOT_AREA_BYTES);
	if (length == 0)
		return (label.length == 0 && !has_mbr && !has_sun) ||
		    device_read(disk, area, BOOT_AREA_BYTES, offset, err);
	if (mbr == MBR_GUARDS_GPT)
		return fail(err, FSIMG_UNSUPPORTED, "the disk's GPT lies in the boot area");
	memcpy(area, code, length);
	return (!has_sun || keep_sun_label(disk, offset, area, err)) &&
	    boot_code_leaves_room(code, length, label, err) &&
	    device_read(disk, area + label.offset, label.length, offset + label.offset, err) &&
	    (!has_mbr || device_read(disk, area + MBR_ID, SECTOR_BYTES - MBR_ID, MBR_ID, err));
}
