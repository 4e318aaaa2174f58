/*
 * Much code goes past a failed read: it probes for a superblock, or looks for the end of the log.
 * This device remembers that the host failed one, so that no such result passes for complete.
 */
#ifndef IO_DEVICE_READ_RETRY_H
#define IO_DEVICE_READ_RETRY_H

#include "io/device/device.h"

/*
 * Tries a failed read once more, and then fails with `code`. A reader gives FSIMG_UNREADABLE, a
 * loss to report and go past. A writer gives FSIMG_IO, since it would make such a loss permanent.
 */
struct device *read_retry_open(struct device *below, enum fsimg_code code, struct fsimg_error *err);

/* Fails in the same way if a read ever has, whatever its caller made of that. */
bool read_retry_all_read(const struct device *dev, struct fsimg_error *err);

/* Remembers this as it would a failed read. */
void read_retry_blame(struct device *dev, const struct fsimg_error *cause);

#endif
