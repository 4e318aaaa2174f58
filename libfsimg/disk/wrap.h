/* Wrapping one volume in a partition table. */
#ifndef DISK_WRAP_H
#define DISK_WRAP_H

#include "ufs/volume.h"

#include <fsimg/build.h>

/* The room that a table needs before the volume, and after it. Both are 0 for FSIMG_WRAP_NONE. */
uint64_t wrap_head_bytes(enum fsimg_wrapper wrapper);
uint64_t wrap_tail_bytes(enum fsimg_wrapper wrapper);

/* Judges the label, the size and the boot code. FSIMG_LIMIT if the image is too large for it. */
bool wrap_check(const struct fsimg_build_options *options, struct fsimg_error *err);

/*
 * Writes the boot code, and a table for an image of `image_bytes`, whose one partition is all
 * between head and tail. Call it last: a disklabel may lie in the volume's boot area. Ids follow
 * from `seed` and the size.
 */
bool wrap_volume(struct device *image, uint64_t image_bytes,
    const struct fsimg_build_options *options, const struct volume *vol, uint64_t seed,
    struct fsimg_error *err);

#endif
