/* Gathers output into large writes, which a thread makes while the next is being filled. */
#ifndef ARCHIVE_STREAM_WRITE_BEHIND_H
#define ARCHIVE_STREAM_WRITE_BEHIND_H

#include "cli/outfile.h"

struct sink;

struct sink *sink_open(const struct outfile *out);

/* A failed write shows in a later call. */
bool sink_write(struct sink *sink, const void *data, size_t length, struct fsimg_error *err);

/* Where the next bytes will go, and how many fit. Writing them from there saves copying them. */
void *sink_space(struct sink *sink, size_t *room);

/* Writes what is left, and releases the sink. */
bool sink_close(struct sink *sink, struct fsimg_error *err);

#endif
