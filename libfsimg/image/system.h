/* Which system a volume is said to belong to, by the caller or by its partition. */
#ifndef IMAGE_SYSTEM_H
#define IMAGE_SYSTEM_H

#include "io/device/device.h"

#include <fsimg/volume.h>

/* As window_open on the volume's range of the image, over a system hint if there is one to give. */
struct device *volume_window_open(
    struct device *image, struct fsimg_range range, enum fsimg_os os, struct fsimg_error *err);

#endif
