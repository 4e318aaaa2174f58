/* The files with several names that have been met, each with something of the caller's. */
#ifndef EXPORT_HARD_LINKS_H
#define EXPORT_HARD_LINKS_H

#include "common/table.h"

#include <fsimg/file.h>

/* All zeros is an empty set. Two versions of one inode are different files. */
struct hard_links {
	struct table files;
};

void *hard_links_find(const struct hard_links *links, const struct fsimg_stat *stat); /* or NULL */

/* Keeps a copy of the value, for a file that is not there yet. */
bool hard_links_add(struct hard_links *links, const struct fsimg_stat *stat, const void *value,
    size_t value_bytes, struct fsimg_error *err);

void hard_links_free(struct hard_links *links);

static inline bool
has_other_names(const struct fsimg_stat *stat)
{
	return stat->nlink > 1 && stat->type != FSIMG_DIRECTORY;
}

#endif
