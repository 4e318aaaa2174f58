/*
 * Looking up one path in checkpoint after checkpoint. A directory keeps most of its blocks from one
 * to the next, so a block that lacks the name is searched only once.
 */
#ifndef LFS_HISTORY_NAME_SEARCH_H
#define LFS_HISTORY_NAME_SEARCH_H

#include "ufs/volume.h"

/* Starts as all zeros. */
struct name_search {
	struct volume *vol;     /* the past state to search next */
	struct map directories; /* inode number -> struct searched */
};

/* For a struct name_finder. */
bool name_search_find(void *context, const struct inode *directory, const char *name,
    size_t name_length, uint64_t *ino, struct fsimg_error *err);
void name_search_free(struct name_search *search);

#endif
