/* Reading the sources and specs of a mkimage command into a builder. */
#ifndef MKIMAGE_LOAD_H
#define MKIMAGE_LOAD_H

#include "common/table.h"
#include "mkimage/request.h"

/* Set `request`; the rest starts as zeros. */
struct loading {
	struct request *request;
	struct fsimg_source *first; /* open, until it is loaded */
	struct table listed;        /* the paths in the specs, with their parents */
	const char *blamed;         /* after a failure: a source, a spec or the image */
};

/*
 * Finds what mistakes it can before the long work, and opens the first source. The request
 * then has what the new volume inherits from that.
 */
bool loading_prepare(struct loading *loading, struct fsimg_error *err);

bool loading_run(struct loading *loading, struct fsimg_builder *builder, struct fsimg_error *err);
void loading_free(struct loading *loading);

#endif
