/* Choosing a partition by the name of the volume in it. */
#ifndef IMAGE_VOLUME_NAME_H
#define IMAGE_VOLUME_NAME_H

#include "io/device/device.h"

/* Of the volume that begins at this byte, if any does. It fails only for lack of memory. */
bool volume_is_called(struct device *image, uint64_t offset_bytes, const char *name, bool *is_match,
    struct fsimg_error *err);

#endif
