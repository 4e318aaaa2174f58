#ifndef ARCHIVE_RESCUE_MAP_H
#define ARCHIVE_RESCUE_MAP_H

#include <fsimg/volume.h>

/*
 * Reads a GNU ddrescue mapfile, and gives all that it does not mark as finished, in an array that
 * the caller frees. On failure it says why, and returns NULL.
 */
struct fsimg_range *rescue_map_read(const char *path, size_t *count);

#endif
