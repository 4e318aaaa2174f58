#ifndef IO_DEVICE_RESCUE_MAP_H
#define IO_DEVICE_RESCUE_MAP_H

#include "io/device/overlay.h"

/* Fails each read that touches one of the ranges, which may come in any order and overlap. */
struct device *rescue_map_open(
    struct device *below, const struct fsimg_range *ranges, size_t count, struct fsimg_error *err);

/* Those of a rescue map in the stack under `top`: ascending, apart, and in bytes of the image. */
range_list rescue_map_ranges(struct device *top);

/* How much of a range of the volume on `top` lies in them. */
uint64_t rescue_map_unread_bytes(struct device *top, uint64_t offset, uint64_t length);

/* What lies under `dev` if that is a map, and else `dev`. */
struct device *rescue_map_bypass(struct device *dev);

/* From now on the map beneath `top`, if there is one, lets every read through. */
void rescue_map_lift(struct device *top);

/* There is such a map, and the ranges lie within the image. */
bool rescue_map_add_overwritten(
    struct device *top, const range_list *ranges, struct fsimg_error *err);

#endif
