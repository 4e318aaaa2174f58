/* Names of files on the host. Each buffer has PATH_MAX bytes. */
#ifndef OS_PATH_H
#define OS_PATH_H

#include "base/error.h"

#include <limits.h>
#include <sys/types.h>

PRINTF_LIKE(3) bool host_path_format(char *path, struct fsimg_error *err, const char *format, ...);

/* Fills in `directory`, and returns the last component. */
const char *host_path_split(const char *path, char *directory);

/* Makes the name durable, as far as the host's file system can. */
bool host_path_sync(const char *path, struct fsimg_error *err);

/* FSIMG_EXISTS if the new name is taken. */
bool host_path_rename(const char *from, const char *to, struct fsimg_error *err);

/* Opens a new file in `folder` that has no name, and so cannot outlive the process. Or gives -1. */
int host_open_unnamed(const char *folder, mode_t mode);

/* Gives such a file a name. */
bool host_name_file(int fd, const char *path);

#endif
