/* The archive or listing that a command writes. */
#ifndef CLI_ARCHIVE_H
#define CLI_ARCHIVE_H

#include "cli/image.h"
#include "cli/outfile.h"

#include <fsimg/export.h>

/* -o FILE, --format and --threads. */
extern const struct option_spec archive_option, archive_format_option;
#define ARCHIVE_OPTIONS &archive_option, &archive_format_option, &threads_option

/* --prefix and --md5. */
extern const struct option_spec prefix_option, md5_option;
#define BODYFILE_OPTIONS &prefix_option, &md5_option

/* Makes the output raw. */
extern const struct option_spec unused_option;

struct archive_output {
	struct image *image;
	struct outfile file;
	struct fsimg_exporter *exporter;
	enum fsimg_export_format format;
};

/* What --format asks for, or else the name of the output. */
enum fsimg_export_format archive_output_format(const struct invocation *inv);

/*
 * Starts the output that those options ask for; without them, pax on standard output. Losses go
 * to the image's handler. Its volume need not be open. After a failure there is nothing to close.
 */
enum status archive_output_open(struct archive_output *out, struct image *image);

/*
 * Completes the output, unless `status` is worse than STATUS_DAMAGED: then no file is left.
 * Passes `status` on, or a worse one if the output failed or lacks a file's content.
 */
enum status archive_output_close(struct archive_output *out, enum status status);

#endif
