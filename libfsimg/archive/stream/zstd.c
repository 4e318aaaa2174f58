#include "archive/stream/decoder.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

/* pzstd starts with a frame to be skipped. */
static bool
zstd_recognises(const uint8_t magic[DECODER_MAGIC_BYTES])
{
	bool skippable = (magic[0] & 0xf0) == 0x50 && memcmp(magic + 1, "\x2a\x4d\x18", 3) == 0;

	return skippable || memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0;
}

static void *
zstd_open(unsigned threads)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();

	(void)threads;

	/* Whatever --long the archive was made with. */
	if (context != NULL)
		ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
		    ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
	return context;
}

static enum decoded
zstd_step(void *state, struct flow *flow)
{
	ZSTD_inBuffer in = {flow->in, (size_t)(flow->in_end - flow->in), 0};
	ZSTD_outBuffer out = {flow->out, (size_t)(flow->out_end - flow->out), 0};
	size_t result = ZSTD_decompressStream(state, &out, &in);

	flow->in += in.pos;
	flow->out += out.pos;
	switch (ZSTD_getErrorCode(result)) {
	case ZSTD_error_no_error:
		return result == 0 ? DECODED_MEMBER : DECODED_SOME;
	case ZSTD_error_checksum_wrong:
		return DECODED_BAD_CHECKSUM;
	case ZSTD_error_memory_allocation:
		return DECODED_TOO_LARGE;
	default:
		return DECODED_BAD_DATA;
	}
}

static void
zstd_close(void *state)
{
	ZSTD_freeDCtx(state);
}

const struct decoder zstd_decoder = {"zstd", zstd_recognises, zstd_open, zstd_step, zstd_close};
