/* Finding the volume that the options choose, within an image. */
#ifndef IMAGE_LOCATE_H
#define IMAGE_LOCATE_H

#include "io/device/device.h"

#include <fsimg/volume.h>

/* The image with its unread ranges failing: itself, or a device on top of it. */
struct device *locate_readable(
    struct device *image, const struct fsimg_open_options *options, struct fsimg_error *err);

/* The volume's stretch of the image. Close it with device_close_down_to(..., image). */
struct device *locate_volume(struct device *image, const struct fsimg_open_options *options,
    uint64_t *offset_bytes, struct fsimg_error *err);

/* The same with an overlay on top, which may hold writes already: see image/former.h. */
struct device *locate_for_change(struct device *image, const struct fsimg_open_options *options,
    uint64_t *offset_bytes, struct fsimg_error *err);

/* The error for a device on which the search for a superblock found none. */
void explain_no_volume(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err);

#endif
