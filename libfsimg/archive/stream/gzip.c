/* gzip, by ISA-L where it is installed: it is twice as fast as zlib. */
#include "archive/stream/decoder.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static bool
gzip_recognises(const uint8_t magic[DECODER_MAGIC_BYTES])
{
	return memcmp(magic, "\x1f\x8b\x08", 3) == 0;
}

#ifdef HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

/* A member ends with the CRC of its content, and then the low half of its length. */
#define TRAILER_BITS 64

struct member {
	struct isal_gzip_header header; /* kept here, as it may arrive in pieces */
	bool in_body;
	uint64_t content_bytes;
	uint64_t trailer;
	unsigned trailer_bits;
};

/* Both CRCs are of all the members as one, so gzip_check need not know where each ends. */
struct gzip {
	struct inflate_state stream;
	struct member member;
	uint32_t stated_crc, found_crc;
};

static void
start_member(struct gzip *gzip)
{
	isal_inflate_init(&gzip->stream);
	gzip->member = (struct member){0};
	isal_gzip_header_init(&gzip->member.header);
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

/* Given the second CRC itself, an old zlib would ignore it if it is of no bytes. */
static uint32_t
join_crcs(uint32_t first, uint32_t second, uint64_t second_bytes)
{
	return (uint32_t)crc32_combine(first, 0, (z_off_t)second_bytes) ^ second;
}

/* ISA-L reads up to 64 bits beyond the body, and the whole bytes among them start the trailer. */
static void
start_trailer(struct member *member, const struct inflate_state *stream)
{
	unsigned held_bits = (unsigned)stream->read_in_length, padding_bits = held_bits % 8;

	member->trailer_bits = held_bits - padding_bits;
	member->trailer = stream->read_in >> padding_bits;
	if (member->trailer_bits < TRAILER_BITS)
		member->trailer &= (UINT64_C(1) << member->trailer_bits) - 1;
}

static enum decoded
read_trailer(struct gzip *gzip, struct flow *flow)
{
	struct member *member = &gzip->member;

	for (; member->trailer_bits < TRAILER_BITS; member->trailer_bits += 8) {
		if (flow->in == flow->in_end)
			return DECODED_SOME;
		member->trailer |= (uint64_t)*flow->in++ << member->trailer_bits;
	}
	if (member->trailer >> 32 != (uint32_t)member->content_bytes)
		return DECODED_BAD_CHECKSUM;
	gzip->stated_crc =
	    join_crcs(gzip->stated_crc, (uint32_t)member->trailer, member->content_bytes);
	start_member(gzip);
	return DECODED_MEMBER;
}

static enum decoded
gzip_step(void *state, struct flow *flow)
{
	struct gzip *gzip = state;
	struct member *member = &gzip->member;
	struct inflate_state *stream = &gzip->stream;

	if (stream->block_state == ISAL_BLOCK_FINISH)
		return read_trailer(gzip, flow);
	stream->next_in = flow->in;
	stream->avail_in = (uint32_t)(flow->in_end - flow->in);
	stream->next_out = flow->out;
	stream->avail_out = (uint32_t)(flow->out_end - flow->out);

	int result =
	    member->in_body ? isal_inflate(stream) : isal_read_gzip_header(stream, &member->header);

	member->content_bytes += (size_t)(flow->out_end - flow->out) - stream->avail_out;
	flow->in = flow->in_end - stream->avail_in;
	flow->out = flow->out_end - stream->avail_out;
	if (result < 0)
		return result == ISAL_INCORRECT_CHECKSUM ? DECODED_BAD_CHECKSUM : DECODED_BAD_DATA;
	if (result == ISAL_DECOMP_OK)
		member->in_body = true;
	if (stream->block_state != ISAL_BLOCK_FINISH)
		return DECODED_SOME;
	start_trailer(member, stream);
	return read_trailer(gzip, flow);
}

static uint32_t
gzip_sum(const uint8_t *bytes, size_t length)
{
	return crc32_gzip_refl(0, bytes, length);
}

static bool
gzip_check(void *state, uint32_t sum, size_t length, bool is_last)
{
	struct gzip *gzip = state;

	gzip->found_crc = join_crcs(gzip->found_crc, sum, length);
	return !is_last || gzip->found_crc == gzip->stated_crc;
}

const struct decoder gzip_decoder = {
    "gzip", gzip_recognises, gzip_open, gzip_step, free, gzip_sum, gzip_check};

#else
#define GZIP_WRAPPER 16

static void *
gzip_open(unsigned threads)
{
	z_stream *stream = calloc(1, sizeof(*stream));

	(void)threads;
	if (stream != NULL && inflateInit2(stream, MAX_WBITS + GZIP_WRAPPER) == Z_OK)
		return stream;
	free(stream);
	return NULL;
}

/* Only the wording tells these from other damage. */
static bool
is_about_a_checksum(const char *message)
{
	return strcmp(message, "incorrect data check") == 0 ||
	    strcmp(message, "incorrect length check") == 0 ||
	    strcmp(message, "header crc mismatch") == 0;
}

static enum decoded
gzip_step(void *state, struct flow *flow)
{
	z_stream *stream = state;

	stream->next_in = flow->in;
	stream->avail_in = (uInt)(flow->in_end - flow->in);
	stream->next_out = flow->out;
	stream->avail_out = (uInt)(flow->out_end - flow->out);

	int result = inflate(stream, Z_NO_FLUSH);

	flow->in = stream->next_in;
	flow->out = stream->next_out;
	if (result == Z_OK || result == Z_BUF_ERROR)
		return DECODED_SOME;
	if (result == Z_STREAM_END) {
		inflateReset(stream);
		return DECODED_MEMBER;
	}
	if (result == Z_MEM_ERROR)
		return DECODED_TOO_LARGE;
	if (stream->msg != NULL && is_about_a_checksum(stream->msg))
		return DECODED_BAD_CHECKSUM;
	return DECODED_BAD_DATA;
}

static void
gzip_close(void *state)
{
	inflateEnd(state);
	free(state);
}

const struct decoder gzip_decoder = {
    "gzip", gzip_recognises, gzip_open, gzip_step, gzip_close, NULL, NULL};
#endif
