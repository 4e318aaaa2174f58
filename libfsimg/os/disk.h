/* The host's disks: block devices on Linux, and mostly character devices elsewhere. */
#ifndef OS_DISK_H
#define OS_DISK_H

#include "base/error.h"
#include "os/compat.h"

/* `status` is that of `path`. A terminal or /dev/null is no disk. */
bool host_is_disk(const char *path, const struct stat *status);

/* Two nodes of one device count as one file. */
bool host_is_same_file(const struct stat *a, const struct stat *b);

/* Of a file or a disk. -1, with errno, for a pipe. */
off_t host_size(int fd);

/* 512 for anything but a disk. */
uint32_t host_sector_bytes(int fd);

/* What offsets, lengths and buffers must be multiples of: 1, but for a raw disk or O_DIRECT. */
uint32_t host_transfer_unit(int fd);

#endif
