/* The partitions that a command line asks for, in the notation of FreeBSD's mkimg. */
#ifndef MKIMAGE_PARTS_H
#define MKIMAGE_PARTS_H

#include "cli/command.h"

#include <fsimg/mkdisk.h>

extern const struct option_spec part_option;

/*
 * Gives the options a part for each -p, and runs the commands that are to fill some. Call
 * parts_free after a failure too.
 */
enum status parts_parse(const struct invocation *inv, struct fsimg_disk_options *options);
void parts_free(struct fsimg_disk_options *options);

#endif
