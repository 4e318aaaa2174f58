#ifndef IO_DEVICE_WRITE_COUNTER_H
#define IO_DEVICE_WRITE_COUNTER_H

#include "io/device/device.h"

#include <fsimg/change.h>

/* Adds the writes and barriers that pass through it to `stats`, which must outlast it. */
struct device *write_counter_open(
    struct device *below, struct fsimg_write_stats *stats, struct fsimg_error *err);

#endif
