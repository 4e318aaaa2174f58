/* A device in memory, so that a test can wreck an image thousands of times without a disk. */
#ifndef SUPPORT_MEMORY_DEVICE_H
#define SUPPORT_MEMORY_DEVICE_H

#include "io/device/device.h"

/* All zeros. Pages that are never written cost nothing. */
struct device *memory_device(uint64_t size_bytes);

/* A private copy of a file, or of a fixture such as "lfs/v2-8k.img", made as it is written to. */
struct device *memory_device_from(const char *path);
struct device *fixture_device(const char *name);

uint8_t *memory_device_bytes(struct device *dev);

#endif
