/* A volume that another was made over. */
#ifndef IMAGE_FORMER_H
#define IMAGE_FORMER_H

#include "ufs/identity.h"

/* As fsimg_find_former. */
bool former_shows_through(struct device *dev, const struct fsimg_open_options *options,
    bool *is_found, struct fsimg_error *err);

/*
 * An overlay. If the options ask for the former volume, or name a superblock, whatever would be
 * opened in its place is wiped there, so that it is then found with no option.
 */
struct device *overlay_uncovering(
    struct device *below, const struct fsimg_open_options *options, struct fsimg_error *err);

#endif
