/* How much room each chunk of a directory may have, so that the first with enough is soon found. */
#ifndef EDIT_ROOMS_H
#define EDIT_ROOMS_H

#include "base/error.h"

#define NO_CHUNK SIZE_MAX

/* A binary tree in an array, of which each node has the larger of its two. All zeros is empty. */
struct rooms {
	uint16_t *nodes; /* the root is 1, and the leaves are the second half */
	size_t leaf_count;
};

bool rooms_set(struct rooms *rooms, size_t chunk, uint16_t bytes, struct fsimg_error *err);

/* The first chunk with at least so many bytes, which is not 0; or NO_CHUNK. */
size_t rooms_first(const struct rooms *rooms, uint64_t bytes);

void rooms_free(struct rooms *rooms);

#endif
