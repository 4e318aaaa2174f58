/*
 * Blocks of the journal whose record has been overwritten, and with it their addresses. Every
 * transaction ends with a record, so a gap between two records is the rest of a single one.
 */
#ifndef FFS_WAPBL_HEADLESS_H
#define FFS_WAPBL_HEADLESS_H

#include "ffs/wapbl/remains.h"

/*
 * Finds those that tell what they are, in order of position: inodes, group headers, and the first
 * blocks of directories. These last get a `disk_offset` of 0.
 */
bool wapbl_find_headless(
    const struct wapbl *log, struct logged_blocks *found, struct fsimg_error *err);

#endif
