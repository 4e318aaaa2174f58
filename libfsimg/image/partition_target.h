/*
 * A partition of an existing disk, as the place for a new volume. That is built in a file of its
 * own and then copied in, so a build that fails leaves the disk as it was.
 */
#ifndef IMAGE_PARTITION_TARGET_H
#define IMAGE_PARTITION_TARGET_H

#include "disk/layout.h"
#include "image/stack.h"
#include "io/host/new_image.h"

#include <fsimg/build.h>

struct partition_target {
	struct image_stack stack;
	struct window room;
	uint8_t boot_area[BOOT_AREA_BYTES];
};

/*
 * Locks the disk, and opens `scratch` for the volume. What the options leave open of the size, the
 * sector size and the system, it sets to suit the partition.
 */
struct partition_target *partition_target_open(const char *path,
    struct fsimg_build_options *options, struct output *scratch, struct fsimg_error *err);

bool partition_target_fill(struct partition_target *target, struct device *volume,
    uint64_t volume_bytes, const struct fsimg_listener *listener, struct fsimg_error *err);

void partition_target_close(struct partition_target *target);

#endif
