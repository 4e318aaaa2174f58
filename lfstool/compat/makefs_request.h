/* What a makefs command line asks for, in the terms of mkimage. */
#ifndef COMPAT_MAKEFS_REQUEST_H
#define COMPAT_MAKEFS_REQUEST_H

#include "mkimage/request.h"

struct makefs_request {
	struct request request;
	char *settings; /* the text of -o, which the volume's name points into */

	uint64_t least_bytes, most_bytes, round_bytes; /* 0: none */
	uint64_t offset_bytes;
	uint64_t free_inodes_percent; /* of those in use */
};

extern const struct option_spec *const makefs_options[];

/* Free it after a failure too. */
enum status makefs_parse(struct makefs_request *makefs, const struct invocation *inv);
void makefs_free(struct makefs_request *makefs);

#endif
