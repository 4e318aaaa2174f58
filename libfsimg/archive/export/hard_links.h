/* The files already met, each with something of the caller's, such as its first name. */
#ifndef ARCHIVE_EXPORT_HARD_LINKS_H
#define ARCHIVE_EXPORT_HARD_LINKS_H

#include <fsimg/file.h>

/* All zeros is an empty set. */
struct seen {
	void *root;
};

/* Two versions of one inode, from different states of a volume, are different files. */
void *seen_find(const struct seen *seen, const struct fsimg_stat *stat); /* or NULL */

/* The file is not there yet, and `value` is not NULL. */
void seen_add(struct seen *seen, const struct fsimg_stat *stat, void *value);

/* Leaves it empty. `release` is called on each value, unless it is NULL. */
void seen_free(struct seen *seen, void (*release)(void *value));

static inline bool
has_other_names(const struct fsimg_stat *stat)
{
	return stat->nlink > 1 && stat->type != FSIMG_DIRECTORY;
}

#endif
