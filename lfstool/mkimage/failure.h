/* Why no image was made: a message, and with --json a document too. */
#ifndef MKIMAGE_FAILURE_H
#define MKIMAGE_FAILURE_H

#include "cli/command.h"

#include <fsimg/error.h>

/* All zeros is none. */
struct failure {
	const char *path; /* of the source, spec or image at fault */
	char *message;
	enum fsimg_code code;
	uint64_t needed_bytes; /* an image of this size would do */
};

/* Says so, and gives the status. The path must outlast the failure. */
enum status failure_say(struct failure *failure, const char *path, const struct fsimg_error *err);

/* Prints the document, if `status` is a failure and one was asked for. Frees the message. */
void failure_end(
    struct failure *failure, const struct invocation *inv, const char *image, enum status status);

#endif
