/* Whether the host's kernel is using a disk or an image. */
#ifndef OS_MOUNTS_H
#define OS_MOUNTS_H

#include "base/error.h"
#include "os/compat.h"

/*
 * Opens a disk with O_RDONLY or O_RDWR, or gives -1. FSIMG_BUSY if it is mounted, in whole or in
 * part. Linux also keeps it from being mounted while it is open.
 */
int host_claim_disk(const char *path, int access, struct fsimg_error *err);

/* FSIMG_BUSY if the file is behind one of Linux's loop devices, or FreeBSD's memory disks. */
bool host_is_detached(const struct stat *image, struct fsimg_error *err);

/* By the BSDs' names for them, such as /dev/ada0 and /dev/ada0p2, or /dev/rsd0c and /dev/sd0a. */
bool host_disks_overlap(const char *one, const char *other);

#endif
