#ifndef IMAGE_SCAN_H
#define IMAGE_SCAN_H

#include "io/device/device.h"

#include <fsimg/disk.h>

#define WHOLE_IMAGE ((struct fsimg_range){0, UINT64_MAX})

/* As fsimg_scan, for a stretch of the image. It leaves `has_primary` and `is_covered` false. */
bool scan_image(struct device *image, struct fsimg_range range,
    const struct fsimg_listener *listener, fsimg_sighting_visitor *visit, void *context,
    struct fsimg_error *err);

#endif
