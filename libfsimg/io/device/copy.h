/*
 * A device that reads an image file until the first write, and from then on is a copy of it: a
 * reflink where the host can, else a sparse file. The copy appears whole, or not at all.
 */
#ifndef IO_DEVICE_COPY_H
#define IO_DEVICE_COPY_H

#include "io/device/device.h"

/*  FSIMG_EXISTS if there is something at `path`. */
struct device *copy_open(struct device *file, const char *path,
    const struct fsimg_listener *listener, struct fsimg_error *err);

/* Gives the copy its name. Closing it without this removes it. */
bool copy_publish(struct device *dev, struct fsimg_error *err);

/* Copies all of one device onto another that holds zeros, and leaves holes where it can. */
bool device_copy(struct device *from, struct device *to, const struct fsimg_listener *listener,
    struct fsimg_error *err);

#endif
