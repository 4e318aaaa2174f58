#include "archive/stream/tar_input.h"

#include "base/error.h"

#include <string.h>
#include <sys/param.h>

#define CACHE_LINE_BYTES 64

static bool
advance(struct tar_input *tar, uint64_t most, struct chunk *piece)
{
	if (tar->used == tar->chunk.length) {
		tar->used = 0;
		if (!feed_next(tar->feed, &tar->chunk, &tar->failure))
			return false;
	}
	*piece = (struct chunk){tar->chunk.bytes + tar->used,
	    (size_t)MIN(most, tar->chunk.length - tar->used), tar_input_offset(tar)};
	tar->used += piece->length;
	return true;
}

bool
tar_input_lend(struct tar_input *tar, const void **bytes, size_t *length)
{
	uint64_t wanted = MAX(tar->member_end, tar_input_offset(tar) + 1);
	struct chunk piece;

	if (!advance(tar,
		tar->is_ustar ? wanted + tar_padding(wanted) - tar_input_offset(tar) : UINT64_MAX,
		&piece))
		return false;
	if (tar->keeps_copy && piece.length > 0) {
		if (!vector_reserve(&tar->copy, piece.length, &tar->failure))
			return false;
		memcpy(tar->copy.items + tar->copy.count, piece.bytes, piece.length);
		tar->copy.count += piece.length;
	}
	*bytes = piece.bytes;
	*length = piece.length;
	return true;
}

bool
tar_input_seek(struct tar_input *tar, uint64_t offset)
{
	struct fsimg_error ignored;

	if (!feed_seek(tar->feed, offset, &ignored))
		return false;
	tar->chunk.offset = offset;
	tar->chunk.length = tar->used = 0;
	return true;
}

/* Of a mapped archive, the next header is still in memory that no cache holds. */
static void
prefetch_header(const struct tar_input *tar, uint64_t data_bytes)
{
	uint64_t start = tar->used + data_bytes + tar_padding(data_bytes);

	for (uint64_t at = start; at < MIN(start + TAR_BLOCK_BYTES, tar->chunk.length);
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch(tar->chunk.bytes + at);
}

bool
tar_input_take_plain_header(
    struct tar_input *tar, struct fsimg_build_entry *file, struct ustar_path *path)
{
	if (tar->chunk.length - tar->used < TAR_BLOCK_BYTES ||
	    !ustar_decode(tar->chunk.bytes + tar->used, file, path))
		return false;
	tar->used += TAR_BLOCK_BYTES;
	tar->bypassed_bytes += TAR_BLOCK_BYTES;
	prefetch_header(tar, file->size_bytes);
	return true;
}

bool
tar_input_take(struct tar_input *tar, uint64_t most, struct chunk *piece, struct fsimg_error *err)
{
	if (!advance(tar, most, piece)) {
		*err = tar->failure;
		return false;
	}
	tar->bypassed_bytes += piece->length;
	return piece->length > 0 || fail(err, FSIMG_INVALID, "the archive is truncated");
}
