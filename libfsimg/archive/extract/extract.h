/* Copying trees out of a volume, into a directory of the host. */
#ifndef ARCHIVE_EXTRACT_EXTRACT_H
#define ARCHIVE_EXTRACT_EXTRACT_H

#include "cli/selection.h"

/* The handlers may be called from any thread, but never from two at once. Nothing is printed. */
struct extract_request {
	struct fsimg_volume *volume;
	const char *image_path; /* a file that is never replaced */
	const char *directory;  /* made if it is missing */
	const struct fsimg_losses *losses;
	struct fsimg_listener
	    listener; /* is told of each failure, and once of what could not be set */
};

/*
 * Each tree comes out under its path, with its missing parents made. Goes on past damage and past
 * files that the host refuses, and gives the status that this earns.
 */
enum status extract_trees(const struct extract_request *request, const struct selection *selection);

#endif
