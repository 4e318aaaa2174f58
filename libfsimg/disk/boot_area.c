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

bool
boot_area_merge(struct device *disk, uint64_t offset, const uint8_t *code, size_t length,
    uint8_t *area, struct fsimg_error *err)
{
	struct fsimg_range label = disklabel_place(disk, offset);
	bool has_mbr = offset == 0 && mbr_kind(disk) != MBR_ABSENT;

	memset(area, 0, BOOT_AREA_BYTES);
	if (length == 0)
		return (label.length == 0 && !has_mbr) ||
		    device_read(disk, area, BOOT_AREA_BYTES, offset, err);
	memcpy(area, code, length);
	return boot_code_leaves_room(code, length, label, err) &&
	    device_read(disk, area + label.offset, label.length, offset + label.offset, err) &&
	    (!has_mbr || device_read(disk, area + MBR_ID, SECTOR_BYTES - MBR_ID, MBR_ID, err));
}
