/* Reading and writing the host's files. */
#ifndef OS_FILE_H
#define OS_FILE_H

#include "base/error.h"
#include "os/compat.h"

/* Moves `start` to the next data, and gives the end of that data. */
off_t host_find_data(int fd, const struct stat *status, off_t *start);

/* `name` is for the message. */
bool host_write(int fd, const char *name, const void *data, size_t length, struct fsimg_error *err);

/* Fails if the file has been written since `before` was taken. */
bool host_file_is_unchanged(int fd, const struct stat *before, struct fsimg_error *err);

/* The first data at or after `offset`, or `size_bytes` if there is none. */
uint64_t host_next_data(int fd, uint64_t offset, uint64_t size_bytes);

/* Returns once what was written is on the medium, and not just in the drive's cache. */
bool host_flush(int fd, struct fsimg_error *err);

/* Asks for writing to begin, and does not wait. */
void host_start_flush(int fd, uint64_t offset, uint64_t length);

/* Where these are false, nothing was done, and the caller does it the plain way. */
bool host_punch_hole(int fd, uint64_t offset, uint64_t length);
bool host_clone(int from_fd, int to_fd);

/* Whether large writes to the file are faster after host_preallocate. */
bool host_gains_by_preallocating(int fd);
void host_preallocate(int fd, uint64_t offset, uint64_t length);

/* Reads a mapping's pages in, so that a bad sector is an error now and not a crash later. */
bool host_populate(void *mapping, size_t length);

#endif
