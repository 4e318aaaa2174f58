/* The files that no output may replace: an image, its journals and its rescue map. */
#ifndef OUTPUT_PRECIOUS_H
#define OUTPUT_PRECIOUS_H

#include "cli/command.h"

/* The file need not exist. The caller frees it. NULL, with errno, on failure. */
char *full_path(const char *path);

/* `full` comes from full_path. Neither file need exist. */
bool is_same_file(const char *full, const char *other);

/*
 * Says so, and fails, if `path` is the rescue map, has a name that the image's journals get, or
 * could be a backing file.
 */
enum status spare_companions(const struct invocation *inv, const char *path);

/* Says so, and fails, if standard output is the image. */
enum status spare_image(const struct invocation *inv);

#endif
