#include "archive/stream/tar_input.h"

#include "cli/fail.h"

#include <sys/param.h>

#define CACHE_LINE_BYTES 64

static bool
advance(struct tape *tape, uint64_t most, struct chunk *piece)
{
	if (tape->used == tape->chunk.length) {
		tape->used = 0;
		if (!feed_next(tape->feed, &tape->chunk, &tape->failure))
			return false;
	}
	*piece = (struct chunk){tape->chunk.bytes + tape->used,
	    (size_t)MIN(most, tape->chunk.length - tape->used), tape_offset(tape)};
	tape->used += piece->length;
	return true;
}

bool
tape_lend(struct tape *tape, const void **bytes, size_t *length)
{
	uint64_t wanted = MAX(tape->member_end, tape_offset(tape) + 1);
	struct chunk piece;

	if (!advance(tape,
		tape->is_ustar ? wanted + tar_padding(wanted) - tape_offset(tape) : UINT64_MAX,
		&piece))
		return false;
	*bytes = piece.bytes;
	*length = piece.length;
	return true;
}

bool
tape_seek(struct tape *tape, uint64_t offset)
{
	struct fsimg_error ignored;

	if (!feed_seek(tape->feed, offset, &ignored))
		return false;
	tape->chunk.offset = offset;
	tape->chunk.length = tape->used = 0;
	return true;
}

/* Of a mapped archive, the next header is still in memory that no cache holds. */
static void
prefetch_header(const struct tape *tape, uint64_t data_bytes)
{
	uint64_t start = tape->used + data_bytes + tar_padding(data_bytes);

	for (uint64_t at = start; at < MIN(start + TAR_BLOCK_BYTES, tape->chunk.length);
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch(tape->chunk.bytes + at);
}

bool
tape_take_plain_header(struct tape *tape, struct fsimg_build_entry *file, struct ustar_path *path)
{
	if (tape->chunk.length - tape->used < TAR_BLOCK_BYTES ||
	    !ustar_decode(tape->chunk.bytes + tape->used, file, path))
		return false;
	tape->used += TAR_BLOCK_BYTES;
	tape->bypassed_bytes += TAR_BLOCK_BYTES;
	prefetch_header(tape, file->size_bytes);
	return true;
}

bool
tape_take(struct tape *tape, uint64_t most, struct chunk *piece, struct fsimg_error *err)
{
	if (!advance(tape, most, piece)) {
		*err = tape->failure;
		return false;
	}
	tape->bypassed_bytes += piece->length;
	return piece->length > 0 || failure(err, FSIMG_INVALID, "the archive is truncated");
}
