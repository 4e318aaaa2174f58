/* Searching a device sector by sector, past its holes and whatever cannot be read. */
#ifndef IO_SECTOR_SCAN_H
#define IO_SECTOR_SCAN_H

#include "io/device/device.h"

/* It holds nothing to release. */
struct sector_scan {
	struct device *dev;
	uint64_t offset; /* of the sector just found */
	uint64_t next, end;
	uint64_t buffer_start, buffer_end;
	uint64_t bad_end; /* a large read failed here, so the sectors are read one by one */
	uint8_t buffer[128 * SECTOR_BYTES];
};

void sector_scan_open(struct sector_scan *scan, struct device *dev, uint64_t start, uint64_t end);

/* The next sector's bytes, valid until the next call; NULL at the end. */
const uint8_t *sector_scan_next(struct sector_scan *scan);

/* Tells the listener how far the scan has come, once for each read. */
bool sector_scan_progress(const struct sector_scan *scan, const struct fsimg_listener *listener,
    const char *task, struct fsimg_error *err);

#endif
