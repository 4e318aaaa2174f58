/* Flags and extended attributes of the host's files. Attributes are named as on Linux. */
#ifndef OS_METADATA_H
#define OS_METADATA_H

#include "base/error.h"
#include "os/compat.h"

/* As in fsimg/file.h. `fd` is -1 for what cannot be opened. */
uint32_t host_flags(int fd, const struct stat *status);

/* True if the file now has them all. Those that forbid changing or removing it are never set. */
bool host_set_flags(int fd, uint32_t flags);

typedef void host_attribute_taker(
    void *context, const char *name, const void *value, size_t length);

/* The names take the first half of the buffer, and each value in turn the second. */
bool host_each_attribute(int fd, void *buffer, size_t buffer_bytes, host_attribute_taker *take,
    void *context, struct fsimg_error *err);

bool host_set_attribute(int fd, const char *name, const void *value, size_t length);

/* Whether it has an ACL that is not among its attributes. On Linux, each one is. */
bool host_has_other_acl(int fd);

#endif
