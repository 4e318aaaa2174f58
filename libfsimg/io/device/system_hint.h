/*
 * What is known, from outside a volume, of the system that it belongs to. It lies in the stack of
 * devices, so that every copy of a superblock is read the same way, by whoever reads it.
 */
#ifndef IO_DEVICE_SYSTEM_HINT_H
#define IO_DEVICE_SYSTEM_HINT_H

#include "io/device/device.h"

#include <fsimg/volume.h>

struct system_hint {
	enum fsimg_os os;
	bool is_certain; /* the caller says so; else only its partition does */
};

/* A device that changes nothing, and carries the hint. */
struct device *system_hint_open(
    struct device *below, struct system_hint hint, struct fsimg_error *err);

/* The hint at or below `dev`; all zeros if there is none. */
struct system_hint system_hint_of(const struct device *dev);

#endif
