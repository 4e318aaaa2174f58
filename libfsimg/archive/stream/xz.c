#include "archive/stream/decoder.h"
#include "base/threads.h"

#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#define VERSION_WITH_THREADS 50040002

struct xz {
	lzma_stream stream;
	unsigned threads;
};

static bool
xz_recognises(const uint8_t magic[DECODER_MAGIC_BYTES])
{
	return memcmp(magic, "\3757zXZ", DECODER_MAGIC_BYTES) == 0;
}

/* Blocks are shared out only if their headers give their sizes, and as many as fit in memory. */
static bool
start_member(struct xz *xz)
{
#if LZMA_VERSION >= VERSION_WITH_THREADS
	lzma_mt options = {.threads = xz->threads,
	    .memlimit_threading = thread_memory_bytes(),
	    .memlimit_stop = UINT64_MAX};

	if (xz->threads > 1)
		return lzma_stream_decoder_mt(&xz->stream, &options) == LZMA_OK;
#endif
	return lzma_stream_decoder(&xz->stream, UINT64_MAX, 0) == LZMA_OK;
}

static void *
xz_open(unsigned threads)
{
	struct xz *xz = calloc(1, sizeof(*xz));

	if (xz == NULL)
		return NULL;
	xz->threads = threads;
	if (start_member(xz))
		return xz;
	free(xz);
	return NULL;
}

static enum decoded
xz_step(void *state, struct flow *flow)
{
	struct xz *xz = state;
	lzma_stream *stream = &xz->stream;

	stream->next_in = flow->in;
	stream->avail_in = (size_t)(flow->in_end - flow->in);
	stream->next_out = flow->out;
	stream->avail_out = (size_t)(flow->out_end - flow->out);

	lzma_ret result = lzma_code(stream, LZMA_RUN);

	/* With threads, only a second call that has no input waits for what they still hold. */
	if (result == LZMA_OK && flow->in == flow->in_end && stream->next_out == flow->out)
		result = lzma_code(stream, LZMA_RUN);
	flow->in = flow->in_end - stream->avail_in;
	flow->out = stream->next_out;
	if (result == LZMA_OK || result == LZMA_BUF_ERROR)
		return DECODED_SOME;
	if (result != LZMA_STREAM_END)
		return result == LZMA_MEM_ERROR ? DECODED_TOO_LARGE : DECODED_BAD_DATA;
	return start_member(xz) ? DECODED_MEMBER : DECODED_TOO_LARGE;
}

static void
xz_close(void *state)
{
	struct xz *xz = state;

	lzma_end(&xz->stream);
	free(xz);
}

const struct decoder xz_decoder = {"xz", xz_recognises, xz_open, xz_step, xz_close};
