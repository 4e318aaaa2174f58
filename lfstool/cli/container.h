/* The options for containers, and an image that goes to standard output. */
#ifndef CLI_CONTAINER_H
#define CLI_CONTAINER_H

#include "cli/command.h"

#include <fsimg/container.h>

extern const struct option_spec follow_backing_option, container_option;

/* For the open options, so that a command decompresses an image once however often it opens it. */
struct fsimg_unpacked *unpacked_image(void);

/*
 * Fills in the two options that say how a new image is written. If `path` is "-", standard output
 * is set aside for the image, and all that is printed from then on goes to standard error.
 */
enum status container_choose(
    const struct invocation *inv, const char *path, const char **container, int *stream_fd);

/* Tests the hashes of an evidence file, unless `status` is a failure. Gives the worse status. */
enum status container_verify(
    const char *path, const struct fsimg_open_options *options, enum status status);

#endif
