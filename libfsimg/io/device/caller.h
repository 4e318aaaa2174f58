/* Devices whose bytes the library's caller keeps. */
#ifndef IO_DEVICE_CALLER_H
#define IO_DEVICE_CALLER_H

#include "io/device/device.h"

#include <fsimg/image.h>

struct fsimg_image {
	struct device *dev;
};

struct device *callback_device_open(const struct fsimg_io *io, struct fsimg_error *err);
struct device *memory_device_open(
    void *bytes, size_t size_bytes, bool writable, struct fsimg_error *err);

/*
 * A device without an end, on one that can be resized: that grows, in steps, to hold each access.
 */
struct device *growing_open(struct device *below, struct fsimg_error *err);

#endif
