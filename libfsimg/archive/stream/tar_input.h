/*
 * A feed that libarchive shares with the short cut of ustar.h. libarchive keeps whatever it is
 * lent, so of a tar archive it gets no more than the member that it is reading.
 */
#ifndef ARCHIVE_STREAM_TAR_INPUT_H
#define ARCHIVE_STREAM_TAR_INPUT_H

#include "archive/stream/feed.h"
#include "archive/stream/ustar.h"

/* Set the first two members; the rest starts as zeros. */
struct tape {
	struct feed *feed;
	bool is_ustar;
	uint64_t member_end; /* of libarchive's member; a wrong guess costs only time */

	struct chunk chunk;
	size_t used;                /* of the chunk */
	uint64_t bypassed_bytes;    /* taken, and so never lent */
	struct fsimg_error failure; /* of the feed */
};

/* Of the first byte that has been neither lent nor taken. */
static inline uint64_t
tape_offset(const struct tape *tape)
{
	return tape->chunk.offset + tape->used;
}

/* For libarchive. The length is 0 at the end. */
bool tape_lend(struct tape *tape, const void **bytes, size_t *length);
bool tape_seek(struct tape *tape, uint64_t offset);

/* Takes nothing unless it can decode the header. */
bool tape_take_plain_header(
    struct tape *tape, struct fsimg_build_entry *file, struct ustar_path *path);

/* From 1 byte up to `most`. It is an error if there is none. */
bool tape_take(struct tape *tape, uint64_t most, struct chunk *piece, struct fsimg_error *err);

#endif
