/* libfsimg-archive: the mapfiles of GNU ddrescue. */
#ifndef FSIMG_RESCUE_MAP_H
#define FSIMG_RESCUE_MAP_H

#include <fsimg/volume.h>

/*
 * Gives all that the mapfile does not mark as rescued, for the `unread` of the open options. The
 * caller frees it. A message names the line at fault.
 */
FSIMG_API struct fsimg_range *fsimg_rescue_map_read(
    const char *path, size_t *count, struct fsimg_error *err);

#endif
