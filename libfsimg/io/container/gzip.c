/* gzip files, and the zlib streams of a uzip file. */
#include "codec/endian.h"
#include "io/container/compressed.h"
#include "io/container/compressor.h"

#include <zlib.h>

enum { EITHER_HEADER = MAX_WBITS + 32, NO_HEADER = -MAX_WBITS, MEMORY_LEVEL = 8 };

static bool
refill(struct decoding *job, z_stream *stream, struct fsimg_error *err)
{
	size_t length;

	if (stream->avail_in > 0)
		return true;
	if (!decoding_fill(job, &length, err))
		return false;
	stream->next_in = job->in;
	stream->avail_in = (uInt)length;
	return true;
}

static bool
inflate_member(struct decoding *job, z_stream *stream, struct fsimg_error *err)
{
	int result = Z_OK;

	while (result == Z_OK) {
		if (!refill(job, stream, err))
			return false;
		stream->next_out = job->out;
		stream->avail_out = sizeof(job->out);
		result = inflate(stream, Z_NO_FLUSH);
		if (!decoding_put(job, sizeof(job->out) - stream->avail_out, err))
			return false;
	}
	if (result == Z_MEM_ERROR)
		return fail(err, FSIMG_NO_MEMORY, "out of memory");
	if (result == Z_BUF_ERROR)
		return fail_cut_short(err);
	return result == Z_STREAM_END ||
	    fail(err, FSIMG_DAMAGED, "%s", stream->msg != NULL ? stream->msg : "bad data");
}

/* A tape or a disk pads a file with zeros. */
static bool
skip_padding(struct decoding *job, z_stream *stream, struct fsimg_error *err)
{
	for (; refill(job, stream, err); stream->next_in++, stream->avail_in--) {
		if (stream->avail_in == 0 || *stream->next_in != 0)
			return true;
	}
	return false;
}

bool
zlib_decode(struct decoding *job, struct fsimg_error *err)
{
	z_stream stream = {0};
	bool ok;

	if (inflateInit2(&stream, EITHER_HEADER) != Z_OK)
		return fail(err, FSIMG_NO_MEMORY, "out of memory");
	do {
		inflateReset(&stream);
		ok = inflate_member(job, &stream, err) &&
		    (job->piece != NULL || skip_padding(job, &stream, err));
	} while (ok && job->piece == NULL && stream.avail_in > 0);
	inflateEnd(&stream);
	return ok;
}

struct device *
gzip_open(struct unpacking *how, struct fsimg_error *err)
{
	return whole_open(how, zlib_decode, 0, err);
}

static bool
write_header(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};

	return compressor_put(compressor, header, sizeof(header), err);
}

/* Each piece ends on a whole byte, so that together they are one stream. */
static bool
compress_piece(struct fsimg_compressor *compressor, struct packed_piece *piece)
{
	z_stream stream = {.next_in = piece->data,
	    .avail_in = piece->record.bytes,
	    .next_out = piece->packed,
	    .avail_out = (uInt)piece->room_bytes};

	(void)compressor;
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, NO_HEADER, MEMORY_LEVEL,
		Z_DEFAULT_STRATEGY) != Z_OK)
		return false;

	bool ok = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;

	piece->record.packed_bytes = (uint32_t)stream.total_out;
	piece->record.extra = (uint32_t)crc32(0, piece->data, piece->record.bytes);
	deflateEnd(&stream);
	return ok;
}

static bool
write_trailer(
    struct fsimg_compressor *compressor, const record_list *pieces, struct fsimg_error *err)
{
	uint8_t trailer[10] = {3, 0}; /* an empty last block, the checksum and the size */
	uLong checksum = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < pieces->count; i++) {
		const struct piece_record *piece = &pieces->items[i];

		checksum = crc32_combine(checksum, piece->extra, (z_off_t)piece->bytes);
		bytes += piece->bytes;
	}
	put32(trailer + 2, LITTLE, checksum);
	put32(trailer + 6, LITTLE, bytes);
	return compressor_put(compressor, trailer, sizeof(trailer), err);
}

const struct encoder gzip_encoder = {.piece_bytes = MIB,
    .memory_bytes = MIB,
    .begin = write_header,
    .compress = compress_piece,
    .end = write_trailer};
