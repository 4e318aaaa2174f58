#ifndef IMAGE_SCAN_H
#define IMAGE_SCAN_H

#include "io/device/device.h"

#include <fsimg/disk.h>

/* As fsimg_scan. */
bool scan_image(struct device *image, const struct fsimg_listener *listener,
    fsimg_sighting_visitor *visit, void *context, struct fsimg_error *err);

#endif
