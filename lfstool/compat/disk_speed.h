/* Timing a disk, to size the segments of a log on it. */
#ifndef COMPAT_DISK_SPEED_H
#define COMPAT_DISK_SPEED_H

#include <stdbool.h>
#include <stdint.h>

struct disk_speed {
	uint64_t bytes_per_second, seeks_per_second;
};

/* Only reads, for about two seconds. False, with errno set, if that fails. */
bool measure_disk(const char *path, struct disk_speed *speed);

#endif
