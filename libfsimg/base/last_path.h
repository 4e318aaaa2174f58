/*
 * The directories on the way to the path that was last followed. The next path mostly shares them,
 * and going on from there keeps a deep tree from costing its depth for every name.
 */
#ifndef BASE_LAST_PATH_H
#define BASE_LAST_PATH_H

#include "base/memory.h"

struct path_step {
	size_t length; /* of the path so far, with the slash */
	union {
		uint64_t number;
		void *pointer;
	};
};

/* All zeros is empty. */
struct last_path {
	VECTOR(char) text;
	VECTOR(struct path_step) steps;
};

/* The last step that `path` shares and has a name beyond; NULL if there is none. */
const struct path_step *last_path_find(const struct last_path *last, const char *path);

/* Forgets the steps after this one, or with NULL all of them. */
void last_path_cut(struct last_path *last, const struct path_step *step);

/* Adds a step of `path`, which shares those so far. For lack of memory it is left out. */
void last_path_add(struct last_path *last, const char *path, struct path_step step);

void last_path_free(struct last_path *last);

#endif
