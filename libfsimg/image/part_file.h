/* The file that a partition of a new disk is filled from. It must hold still meanwhile. */
#ifndef IMAGE_PART_FILE_H
#define IMAGE_PART_FILE_H

#include "io/device/device.h"

#include <sys/stat.h>

/* All zeros is none. */
struct part_file {
	struct device *dev;
	struct stat as_opened;
	bool is_claimed; /* it is a disk, and `claim_fd` keeps others from mounting it */
	int claim_fd;
};

/*
 * Refuses one that is being changed, was left half changed, or is the disk at `disk_path`, which
 * may be NULL. Close it after a failure too.
 */
bool part_file_open(
    struct part_file *file, const char *path, const char *disk_path, struct fsimg_error *err);
void part_file_close(struct part_file *file);

bool part_file_is_unchanged(const struct part_file *file, struct fsimg_error *err);

#endif
