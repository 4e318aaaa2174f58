/* Listing how an image and a source differ. */
#ifndef DIFF_AGAINST_SOURCE_H
#define DIFF_AGAINST_SOURCE_H

#include "cli/image.h"
#include "diff/listing.h"

bool list_against_source(struct listing *listing, struct image *image, const char *source_path,
    bool image_is_old, struct fsimg_error *err);

#endif
