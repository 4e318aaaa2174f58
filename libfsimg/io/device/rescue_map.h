#ifndef IO_DEVICE_RESCUE_MAP_H
#define IO_DEVICE_RESCUE_MAP_H

#include "io/device/device.h"

#include <fsimg/volume.h>

/* Fails each read that touches one of the ranges, which may come in any order and overlap. */
struct device *rescue_map_open(
    struct device *below, const struct fsimg_range *ranges, size_t count, struct fsimg_error *err);

#endif
