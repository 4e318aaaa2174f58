/* The read-only check that fsck and verify share. */
#ifndef CLI_CHECK_H
#define CLI_CHECK_H

#include "cli/image.h"
#include "output/problems.h"

/* Opens the image that the command names as a check needs it: as it stands, however damaged. */
enum status check_open(struct image *image, const struct invocation *inv);

/* Sums up, says what to run next, and gives the status that the problems call for. */
enum status check_conclude(const struct image *image, struct problems *problems);

#endif
