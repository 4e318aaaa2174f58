/* gzip files, and the zlib streams of a uzip file. */
#include "codec/endian.h"
#include "io/container/compressed.h"
#include "io/container/pack.h"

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

/* Each piece ends on a whole byte, so that together they are one stream. */
static bool
compress_piece(struct packed_piece *piece)
{
	z_stream stream = {.next_in = piece->data,
	    .avail_in = (uInt)piece->bytes,
	    .next_out = piece->packed,
	    .avail_out = PACKED_ROOM_BYTES};

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, NO_HEADER, MEMORY_LEVEL,
		Z_DEFAULT_STRATEGY) != Z_OK)
		return false;

	bool ok = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;

	piece->packed_bytes = stream.total_out;
	piece->extra = crc32(0, piece->data, (uInt)piece->bytes);
	deflateEnd(&stream);
	return ok;
}

static bool
add_checksum(void *context, const struct packed_piece *piece, struct fsimg_error *err)
{
	uLong *checksum = context;

	(void)err;
	*checksum = crc32_combine(*checksum, (uLong)piece->extra, (z_off_t)piece->bytes);
	return true;
}

bool
gzip_pack(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
	uint8_t trailer[10] = {3, 0}; /* an empty last block, the checksum and the size */
	uLong checksum = 0;

	if (!pack_write(how, header, sizeof(header), err) ||
	    !pack_pieces(
		from, how, &(struct encoder){compress_piece, add_checksum, &checksum}, err))
		return false;
	put32(trailer + 2, LITTLE, checksum);
	put32(trailer + 6, LITTLE, from->size_bytes);
	return pack_write(how, trailer, sizeof(trailer), err);
}
