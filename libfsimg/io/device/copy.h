/*
 * A device that reads an image file until the first write, and from then on is a copy of it: a
 * reflink where the host can, else a sparse file, which may go into a container at the end. The
 * copy appears whole, or not at all.
 */
#ifndef IO_DEVICE_COPY_H
#define IO_DEVICE_COPY_H

#include "io/host/new_image.h"

/* `file` is the host's file beneath `image`, if they differ. FSIMG_EXISTS if the name is taken. */
struct device *copy_open(struct device *image, const struct device *file,
    const struct new_image *wanted, struct fsimg_error *err);

/* Gives the copy its name. Closing it without this removes it. */
bool copy_publish(struct device *dev, struct fsimg_error *err);

/* Copies all of one device onto another that holds zeros, and leaves holes where it can. */
bool device_copy(struct device *from, struct device *to, const struct fsimg_listener *listener,
    struct fsimg_error *err);

/* Writes all but the blocks of zeros. */
bool device_write_sparsely(struct device *to, const uint8_t *data, uint64_t length, uint64_t offset,
    struct fsimg_error *err);

#endif
