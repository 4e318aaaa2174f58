/* Reading and writing the host's files. */
#ifndef OS_FILE_H
#define OS_FILE_H

#include "base/error.h"

#include <sys/stat.h>

/* Moves `start` to the next data, and gives the end of that data. */
off_t host_find_data(int fd, const struct stat *status, off_t *start);

/* `name` is for the message. */
bool host_write(int fd, const char *name, const void *data, size_t length, struct fsimg_error *err);

/* Fails if the file has been written since `before` was taken. */
bool host_file_is_unchanged(int fd, const struct stat *before, struct fsimg_error *err);

#endif
