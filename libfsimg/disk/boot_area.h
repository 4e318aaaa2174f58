/* The first 8 KiB of a volume, which boot code shares with the tables that may lie there. */
#ifndef DISK_BOOT_AREA_H
#define DISK_BOOT_AREA_H

#include "io/device/device.h"

#include <fsimg/volume.h>

/* Fails if the code has anything but zeros, or an old disklabel, in the place of a label. */
bool boot_code_leaves_room(
    const uint8_t *code, size_t length, struct fsimg_range label, struct fsimg_error *err);

/*
 * Gives `area` the content for the boot area at this byte of the disk: the code, around the tables
 * that are there. With no code, an area that has a table stays as it is, and another is cleared.
 */
bool boot_area_merge(struct device *disk, uint64_t offset, const uint8_t *code, size_t length,
    uint8_t *area, struct fsimg_error *err);

#endif
