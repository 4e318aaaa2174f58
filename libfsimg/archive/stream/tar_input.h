/*
 * A feed that libarchive shares with the short cut of ustar.h. libarchive keeps whatever it is
 * lent, so of a tar archive it gets no more than the member that it is reading.
 */
#ifndef ARCHIVE_STREAM_TAR_INPUT_H
#define ARCHIVE_STREAM_TAR_INPUT_H

#include "archive/stream/feed.h"
#include "archive/stream/ustar.h"
#include "base/memory.h"

/* Set the first two members; the rest starts as zeros. */
struct tar_input {
	struct feed *feed;
	bool is_ustar;
	uint64_t member_end; /* of libarchive's member; a wrong guess costs only time */

	struct chunk chunk;
	size_t used;                /* of the chunk */
	uint64_t bypassed_bytes;    /* taken, and so never lent */
	struct fsimg_error failure; /* of the feed */

	bool keeps_copy; /* of what is lent; the owner frees it */
	VECTOR(uint8_t) copy;
};

/* Of the first byte that has been neither lent nor taken. */
static inline uint64_t
tar_input_offset(const struct tar_input *tar)
{
	return tar->chunk.offset + tar->used;
}

/* For libarchive. The length is 0 at the end. */
bool tar_input_lend(struct tar_input *tar, const void **bytes, size_t *length);
bool tar_input_seek(struct tar_input *tar, uint64_t offset);

/* Takes nothing unless it can decode the header. */
bool tar_input_take_plain_header(
    struct tar_input *tar, struct fsimg_build_entry *file, struct ustar_path *path);

/* From 1 byte up to `most`. It is an error if there is none. */
bool tar_input_take(
    struct tar_input *tar, uint64_t most, struct chunk *piece, struct fsimg_error *err);

#endif
