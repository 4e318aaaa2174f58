/* The parts of a volume that the image lacks: never rescued, or past its end. */
#ifndef MAP_BAD_AREAS_H
#define MAP_BAD_AREAS_H

#include "cli/image.h"

/* How many of these bytes of the volume are missing. The image's options have the rescue map. */
uint64_t missing_bytes(
    const struct image *image, struct fsimg_volume *volume, struct fsimg_range range);

#endif
