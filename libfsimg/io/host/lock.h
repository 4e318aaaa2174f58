/* Keeping a change apart from the kernel, from other changes, and from readers. */
#ifndef IO_HOST_LOCK_H
#define IO_HOST_LOCK_H

#include "io/device/device.h"

/*
 * Opens an image for writing, under an exclusive lock that lasts until it is closed. FSIMG_BUSY if
 * it is locked, mounted, or behind a loop device.
 */
struct device *lock_open_writable(const char *path, struct fsimg_error *err);

/* The same guards, on a descriptor of `path`. */
bool lock_for_writing(int fd, const char *path, struct fsimg_error *err);

/*
 * The same for a file that a new one will replace. No change can begin until the caller closes
 * `*fd`, which it does after a failure too, unless that is -1.
 */
bool lock_for_replacing(const char *path, int *fd, struct fsimg_error *err);

/* Takes a shared lock on a file device. False only if someone has the exclusive one. */
bool lock_shared(struct device *file);

bool file_is_regular(const struct device *file);

#endif
