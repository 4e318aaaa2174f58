/* What must hold of any journalled change after a power cut. */
#ifndef SUPPORT_RECOVERY_H
#define SUPPORT_RECOVERY_H

#include "io/device/device.h"

/* Compares two devices that are stacks of overlays and recorders on `base`, or `base` itself. */
bool same_bytes(struct device *a, struct device *b, struct device *base);

/*
 * Given the image and the journal that a cut left: undoing gives `before`, byte for byte, and
 * finishing gives `after`, unless that is NULL. Both images must be stacked on `before`, as those
 * of power_cut.h are. Nothing is changed. Returns whether the change would be noticed as
 * interrupted.
 */
bool assert_recoverable(
    struct device *image, struct device *journal, struct device *before, struct device *after);

/* Whether an FFS image says that it is half written: to a kernel, and to each of our readers. */
bool owns_up(struct device *image);

/* An FFS image without its journal is `before`, or `after`, or else owns up: then this is true. */
bool assert_marked_or_whole(struct device *image, struct device *before, struct device *after);

#endif
