/* The repair that salvage reads. */
#ifndef CHANGE_REPAIR_H
#define CHANGE_REPAIR_H

#include "api/handles.h"

#include <fsimg/check.h>

/*
 * Repairs a volume, which is open at its checkpoint, on an overlay that is never committed.
 * After a failure the handle is fit only to be closed, and nothing has been delivered.
 */
bool repair_for_reading(struct fsimg_volume *handle, const struct fsimg_check_options *options,
    struct fsimg_error *err);

/* Leaves `*vol` NULL if damage would have stopped a reader. It may stack on `*dev`. */
bool open_as_reader(struct device **dev, struct fsimg_open_options options, struct volume **vol,
    struct fsimg_error *err);

#endif
