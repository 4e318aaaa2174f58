#include "archive/stream/decoder.h"

#include <lzma.h>
#include <stdlib.h>
#include <string.h>

static bool
xz_recognises(const uint8_t magic[DECODER_MAGIC_BYTES])
{
	return memcmp(magic, "\3757zXZ", DECODER_MAGIC_BYTES) == 0;
}

static bool
start_member(lzma_stream *stream)
{
	return lzma_stream_decoder(stream, UINT64_MAX, 0) == LZMA_OK;
}

static void *
xz_open(void)
{
	lzma_stream *stream = calloc(1, sizeof(*stream));

	if (stream != NULL && start_member(stream))
		return stream;
	free(stream);
	return NULL;
}

static enum decoded
xz_step(void *state, struct flow *flow)
{
	lzma_stream *stream = state;

	stream->next_in = flow->in;
	stream->avail_in = (size_t)(flow->in_end - flow->in);
	stream->next_out = flow->out;
	stream->avail_out = (size_t)(flow->out_end - flow->out);

	lzma_ret result = lzma_code(stream, LZMA_RUN);

	flow->in = flow->in_end - stream->avail_in;
	flow->out = stream->next_out;
	if (result == LZMA_OK || result == LZMA_BUF_ERROR)
		return DECODED_SOME;
	if (result != LZMA_STREAM_END)
		return result == LZMA_MEM_ERROR ? DECODED_TOO_LARGE : DECODED_BAD_DATA;
	return start_member(stream) ? DECODED_MEMBER : DECODED_TOO_LARGE;
}

static void
xz_close(void *state)
{
	lzma_end(state);
	free(state);
}

const struct decoder xz_decoder = {"xz", xz_recognises, xz_open, xz_step, xz_close, NULL, NULL};
