/* --partition all: a command that goes through every volume of a disk. */
#ifndef CLI_VOLUMES_H
#define CLI_VOLUMES_H

#include "cli/image.h"

/* Of a volume at the very start of a disk, outside its partitions. */
#define START_NAME "0"

bool has_volume_at_start(const struct image *image);

bool wants_all_volumes(const struct invocation *inv);

/* `one` is the same command line for a single volume. */
typedef enum status volume_visitor(const struct invocation *one, void *context);

/* Gives the worst status. An image without a table is visited as if nothing had been asked. */
enum status for_each_volume(const struct invocation *inv, volume_visitor *visit, void *context);

/* Like "/2a" during such a visit, to go before the volume's paths; otherwise "". */
const char *volume_prefix(void);

/* A path with that before it, which the caller frees; and the reverse. */
char *prefixed_path(const char *path);
const char *unprefixed_path(const char *path);

/* Runs the command: once, or for each volume. */
enum status run_on_volumes(const struct invocation *inv);

#endif
