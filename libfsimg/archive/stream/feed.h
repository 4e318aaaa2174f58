/* An input in chunks, which a thread of its own can read ahead into a bounded ring. */
#ifndef ARCHIVE_STREAM_FEED_H
#define ARCHIVE_STREAM_FEED_H

#include "archive/stream/input.h"

struct feed;

/* Valid until the next is asked for. The one after the last is empty. */
struct chunk {
	const uint8_t *bytes;
	size_t length;
	uint64_t offset;
};

/* The input stays the caller's. `first` is a look at what feed_next will give first. */
struct feed *feed_open(struct input *input, struct chunk *first, struct fsimg_error *err);
void feed_close(struct feed *feed);

/* Maps a plain file, or else starts the thread. Failing either, the feed works as before. */
void feed_read_ahead(struct feed *feed);

bool feed_next(struct feed *feed, struct chunk *chunk, struct fsimg_error *err);

/* Only if the input can seek, and the feed does not read ahead. */
bool feed_seek(struct feed *feed, uint64_t offset, struct fsimg_error *err);

#endif
