/* Faster large writes to a new file of the host. */
#ifndef IO_DEVICE_PREALLOCATE_H
#define IO_DEVICE_PREALLOCATE_H

#include "io/device/device.h"

/*
 * On a file device: allocates the space for each large write just before it, where that is known
 * to help. Holes stay holes.
 */
struct device *preallocate_open(struct device *file, struct fsimg_error *err);

#endif
