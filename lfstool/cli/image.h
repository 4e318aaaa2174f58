/* Opening the image that a command names, and the exit status that reading it earns. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "cli/container.h"
#include "cli/loss_report.h"

#include <fsimg/file.h>

extern const struct option_spec partition_option, offset_option, superblock_option,
    rescue_map_option, at_option, os_option, sector_option, ifile_addr_option, lost_found_option;

/* Which volume of the image; and for commands that read its files, which state too. */
#define VOLUME_OPTIONS                                                                             \
	&partition_option, &offset_option, &superblock_option, &rescue_map_option, &report_option, \
	    &os_option, &follow_backing_option
#define READING_OPTIONS VOLUME_OPTIONS, &at_option

/* A command sets `options` between image_prepare and image_open if it needs to. */
struct image {
	const struct invocation *inv;
	const char *path;
	struct fsimg_open_options options;
	struct fsimg_volume *volume;
	struct fsimg_losses losses; /* names each loss on standard error, and counts it */
	const char *reading;        /* the path to blame for a loss that comes without one */
	uint64_t loss_count;
	struct fsimg_range *unread; /* what `options` points at */
};

/* Takes the path from the first argument, and the options from the command line. */
enum status image_prepare(struct image *image, const struct invocation *inv);
enum status image_open(struct image *image);

/* Both of the above. */
enum status image_open_given(struct image *image, const struct invocation *inv);

/* What --os says. */
enum fsimg_os given_os(const struct invocation *inv);

/* Sets the state to read from "checkpoint", "latest", a serial, a date or a snapshot's path. */
bool parse_state(const char *text, struct fsimg_open_options *options);

/* Prints an error about the image, and gives the status for it. */
enum status image_failure(const struct image *image, const struct fsimg_error *err);

/* Reports the file being read, or `what` of it if that is not NULL, as lost. False for no loss. */
bool image_lose(
    struct image *image, const struct fsimg_file *file, const char *what, struct fsimg_error *err);

/* Says why to run a command, and gives its line as advice_line does. */
void suggest(const struct image *image, const char *why, const struct command *command,
    const char *before, const char *after);

/* Says what is left to try for a volume that cannot be read or repaired. */
void suggest_salvage(const struct image *image);

/* Passes `status` on, but never STATUS_OK after a loss. Safe after a failed open. */
enum status image_close(struct image *image, enum status status);

/* The status that an error calls for. */
enum status status_of(const struct fsimg_error *err);

#endif
