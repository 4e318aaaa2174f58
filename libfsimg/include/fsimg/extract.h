/* libfsimg-archive: copying trees out of a volume, into a directory of the host. */
#ifndef FSIMG_EXTRACT_H
#define FSIMG_EXTRACT_H

#include <fsimg/file.h>

struct fsimg_tree {
	const char *path; /* starts with a slash, and has no ".", ".." or empty component */
	const struct fsimg_file *top; /* unless it is a directory, it may be a deleted file */
};

/*
 * All zeros but for `size` asks for the defaults, as does a NULL pointer. The handlers may be
 * called from any thread, but never from two at once.
 */
struct fsimg_extract_options {
	size_t size; /* sizeof(struct fsimg_extract_options) */
	struct fsimg_listener
	    listener; /* hears of each failure, and once of what could not be set */
	const struct fsimg_losses *losses;
	const char *image_path; /* a file that is never replaced */
	uint32_t threads;       /* at most; 0 is one for each processor, up to 4 */
};

/*
 * Each tree comes out under its path in `directory`, which is made if it is missing; nothing is
 * written outside it. This goes on past damage and past files that the host refuses, and then
 * fails with the gravest that it met: an interruption, a failure of the host, or FSIMG_DAMAGED.
 */
FSIMG_API bool fsimg_extract(struct fsimg_volume *volume, const struct fsimg_tree *trees,
    size_t count, const char *directory, const struct fsimg_extract_options *options,
    struct fsimg_error *err);

#endif
