/* Files of an image into an archive or a listing. */
#ifndef CLI_ARCHIVE_H
#define CLI_ARCHIVE_H

#include "cli/image.h"

struct tree_writer;

/* -o FILE and --format. */
extern const struct option_spec archive_option, archive_format_option;
#define ARCHIVE_OPTIONS &archive_option, &archive_format_option

/*
 * Starts the output that those options ask for; without them, pax on standard output. Losses go
 * to the image's handler. Its volume need not be open. On failure says why, and sets `status`.
 */
struct tree_writer *tree_writer_open(
    struct image *image, const struct invocation *inv, enum status *status);

/*
 * Adds one file under `path`, which may start with a slash, and is "/" for the root. It may come
 * from any state of the volume, and need not outlive the call. Damage is reported and passed over.
 */
bool tree_writer_add(struct tree_writer *writer, const char *path, const struct fsimg_file *file,
    struct fsimg_error *err);

/* The same for `top` and all beneath it. */
bool tree_writer_add_tree(struct tree_writer *writer, const char *path,
    const struct fsimg_file *top, struct fsimg_error *err);

/*
 * Completes the output, unless `status` is worse than STATUS_DAMAGED: then no file is left.
 * Passes `status` on, or a worse one if the output failed or lacks a file's content.
 */
enum status tree_writer_close(struct tree_writer *writer, enum status status);

#endif
