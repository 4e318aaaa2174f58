/* Gathers output into large writes, which a thread makes while the next is being filled. */
#ifndef ARCHIVE_STREAM_WRITE_BEHIND_H
#define ARCHIVE_STREAM_WRITE_BEHIND_H

#include <fsimg/error.h>

struct write_behind;

/* `name` is for messages. Both stay the caller's. */
struct write_behind *write_behind_open(
    int fd, const char *name, bool threaded, struct fsimg_error *err);

/* A failed write shows in a later call. */
bool write_behind_write(
    struct write_behind *sink, const void *data, size_t length, struct fsimg_error *err);

/* Where the next bytes will go, and how many fit. Writing them from there saves copying them. */
void *write_behind_space(struct write_behind *sink, size_t *room);

/* Writes what is left, and releases the sink. */
bool write_behind_close(struct write_behind *sink, struct fsimg_error *err);

#endif
