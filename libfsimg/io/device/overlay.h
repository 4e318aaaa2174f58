/*
 * A device that holds writes, and never passes one on. Reads see them, and may come from several
 * threads while another writes. Past about 48 MiB they go to an unnamed file in $TMPDIR or
 * /var/tmp. It can be resized like a file: what it gains reads as zeros.
 */
#ifndef IO_DEVICE_OVERLAY_H
#define IO_DEVICE_OVERLAY_H

#include "base/memory.h"
#include "io/device/device.h"

#include <fsimg/volume.h>

typedef VECTOR(struct fsimg_range) range_list;

struct device *overlay_open(struct device *below, struct fsimg_error *err);

bool overlay_is_empty(const struct device *overlay);

/* How much of the device below still shows, where nothing was written. */
uint64_t overlay_shown_bytes(const struct device *overlay);

/* Appends the sectors that were written, in ascending order with neighbours joined. */
bool overlay_ranges(struct device *dev, range_list *ranges, struct fsimg_error *err);

/* Forgets every write, and every change of size. */
void overlay_clear(struct device *dev);

#endif
