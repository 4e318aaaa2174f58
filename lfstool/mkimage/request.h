/* What a mkimage command line asks for. */
#ifndef MKIMAGE_REQUEST_H
#define MKIMAGE_REQUEST_H

#include "mkimage/sources.h"

struct request {
	char *image;
	struct sources sources;
	struct fsimg_build_options build;
};

extern const struct option_spec *const mkimage_options[];

enum status request_parse(struct request *request, const struct invocation *inv);

/* Safe after a failed request_parse. */
void request_free(struct request *request);

#endif
