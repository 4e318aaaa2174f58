/* Every path that a volume shows, however damaged it is, with a digest of each file. */
#ifndef TESTS_SUPPORT_LISTING_H
#define TESTS_SUPPORT_LISTING_H

#include "io/device/overlay.h"
#include "ufs/volume.h"

struct listed {
	char *path;
	size_t parent;   /* its index; the root's is its own */
	uint64_t digest; /* of type, size and content; of a directory, the type alone */
	bool is_whole;
	range_list metadata, data; /* where its inode and its blocks lie, if that was asked for */
};

/* All zeros is an empty one. */
struct listing {
	VECTOR(struct listed) files;
	struct map by_path;
};

void listing_make(struct listing *listing, struct volume *vol, bool with_places);
void listing_free(struct listing *listing);

/* NULL if it has no such path. */
const struct listed *listed_at(const struct listing *listing, const char *path);

/* Whether it has this file of another listing, whole and under the same path. */
bool listing_has(const struct listing *listing, const struct listed *file);

/* NULL for the root. */
const struct listed *listed_parent(const struct listing *listing, const struct listed *file);

uint64_t path_key(const char *path);

#endif
