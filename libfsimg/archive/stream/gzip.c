/* gzip, by ISA-L where it is installed: it is twice as fast as zlib. */
#include "archive/stream/decoder.h"

#include <stdlib.h>
#include <string.h>

static bool
gzip_recognises(const uint8_t magic[DECODER_MAGIC_BYTES])
{
	return memcmp(magic, "\x1f\x8b\x08", 3) == 0;
}

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>

struct gzip {
	struct inflate_state stream;
	struct isal_gzip_header header; /* kept here, as it may arrive in pieces */
	bool in_body;
};

static void
start_member(struct gzip *gzip)
{
	isal_inflate_init(&gzip->stream);
	gzip->stream.crc_flag = ISAL_GZIP_NO_HDR_VER;
	gzip->header = (struct isal_gzip_header){0};
	isal_gzip_header_init(&gzip->header);
	gzip->in_body = false;
}

static void *
gzip_open(unsigned threads)
{
	struct gzip *gzip = calloc(1, sizeof(*gzip));

	(void)threads;
	if (gzip != NULL)
		start_member(gzip);
	return gzip;
}

static enum decoded
gzip_step(void *state, struct flow *flow)
{
	struct gzip *gzip = state;
	struct inflate_state *stream = &gzip->stream;

	stream->next_in = flow->in;
	stream->avail_in = (uint32_t)(flow->in_end - flow->in);
	stream->next_out = flow->out;
	stream->avail_out = (uint32_t)(flow->out_end - flow->out);

	int result =
	    gzip->in_body ? isal_inflate(stream) : isal_read_gzip_header(stream, &gzip->header);

	flow->in = flow->in_end - stream->avail_in;
	flow->out = flow->out_end - stream->avail_out;
	if (result < 0)
		return result == ISAL_INCORRECT_CHECKSUM ? DECODED_BAD_CHECKSUM : DECODED_BAD_DATA;
	if (result == ISAL_DECOMP_OK)
		gzip->in_body = true;
	if (stream->block_state != ISAL_BLOCK_FINISH)
		return DECODED_SOME;
	start_member(gzip);
	return DECODED_MEMBER;
}

const struct decoder gzip_decoder = {"gzip", gzip_recognises, gzip_open, gzip_step, free};

#else
#include <zlib.h>

#define GZIP_WRAPPER 16
#define PLAIN_HEADER_BYTES 10

/* Bits of a stream's data_type, after Z_BLOCK. */
enum { IN_LAST_BLOCK = 64, BETWEEN_BLOCKS = 128 };

struct gzip {
	z_stream stream;
	enum { HEADER, BODY, TRAILER } part;
};

static void *
gzip_open(unsigned threads)
{
	struct gzip *gzip = calloc(1, sizeof(*gzip));

	(void)threads;
	if (gzip != NULL && inflateInit2(&gzip->stream, MAX_WBITS + GZIP_WRAPPER) == Z_OK)
		return gzip;
	free(gzip);
	return NULL;
}

/* Past its first bytes, only the CRC of a header can be wrong. */
static bool
is_at_a_checksum(const struct gzip *gzip)
{
	return gzip->part == TRAILER ||
	    (gzip->part == HEADER && gzip->stream.total_in >= PLAIN_HEADER_BYTES);
}

static enum decoded
gzip_step(void *state, struct flow *flow)
{
	struct gzip *gzip = state;
	z_stream *stream = &gzip->stream;
	int result;

	stream->next_in = flow->in;
	stream->avail_in = (uInt)(flow->in_end - flow->in);
	stream->next_out = flow->out;
	stream->avail_out = (uInt)(flow->out_end - flow->out);

	/* The end of a block may take no input and give no output, and is progress all the same. */
	for (bool goes_on = true; goes_on;) {
		result = inflate(stream, Z_BLOCK);
		goes_on = (result == Z_OK || result == Z_BUF_ERROR) &&
		    (stream->data_type & BETWEEN_BLOCKS) != 0;
		if (goes_on)
			gzip->part = (stream->data_type & IN_LAST_BLOCK) != 0 ? TRAILER : BODY;
		goes_on = goes_on && stream->avail_in > 0;
	}
	flow->in = stream->next_in;
	flow->out = stream->next_out;
	if (result == Z_OK || result == Z_BUF_ERROR)
		return DECODED_SOME;
	if (result == Z_STREAM_END) {
		inflateReset(stream);
		gzip->part = HEADER;
		return DECODED_MEMBER;
	}
	if (result == Z_MEM_ERROR)
		return DECODED_TOO_LARGE;
	return is_at_a_checksum(gzip) ? DECODED_BAD_CHECKSUM : DECODED_BAD_DATA;
}

static void
gzip_close(void *state)
{
	inflateEnd(&((struct gzip *)state)->stream);
	free(state);
}

const struct decoder gzip_decoder = {"gzip", gzip_recognises, gzip_open, gzip_step, gzip_close};
#endif
