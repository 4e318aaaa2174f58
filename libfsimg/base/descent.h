/* The rule for going down a tree, whatever the order. */
#ifndef ___LIBFSIMG_BASE_DESCENT_H
#define ___LIBFSIMG_BASE_DESCENT_H

#include "base/map.h"

/* Each path is passed on, so without a limit the work would grow as the depth squared. */
#define MAX_DESCENT_BYTES 65536

/* A directory is entered once, and not too deep. `path_bytes` counts from the top. */
static inline bool
may_descend(const struct map *entered, uint64_t ino, size_t path_bytes, struct fsimg_error *err)
{
	if (map_find(entered, ino) != NULL)
		return fail(err, FSIMG_DAMAGED, "a second name for directory inode %" PRIu64, ino);
	return path_bytes <= MAX_DESCENT_BYTES ||
	    fail(err, FSIMG_DAMAGED,
		"directory inode %" PRIu64 " lies too deep: its path is longer than %d bytes", ino,
		MAX_DESCENT_BYTES);
}

#endif
