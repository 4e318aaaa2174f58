/* Telling what a file is, when it is no volume of ours. */
#ifndef DISK_FOREIGN_H
#define DISK_FOREIGN_H

#include "io/device/device.h"

struct foreign {
	const char *name; /* "ext2" */
	const char *what; /* "an ext2, ext3 or ext4 file system" */
};

/* By the magic numbers of what begins at this byte; NULL if none is known. */
const struct foreign *foreign_identify(struct device *image, uint64_t offset_bytes);

#endif
