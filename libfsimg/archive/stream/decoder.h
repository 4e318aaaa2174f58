/* The decompressors that a feed runs by itself. filter.h has the rarer ones. */
#ifndef ARCHIVE_STREAM_DECODER_H
#define ARCHIVE_STREAM_DECODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DECODER_MAGIC_BYTES 6

/* A step moves both pointers past what it has used. */
struct flow {
	uint8_t *in, *in_end;
	uint8_t *out, *out_end;
};

enum decoded {
	DECODED_SOME,
	DECODED_MEMBER, /* to its end, trailer included; the next step starts another */
	DECODED_BAD_CHECKSUM,
	DECODED_BAD_DATA,
	DECODED_TOO_LARGE, /* it needs more memory than there is */
};

struct decoder {
	const char *name;
	bool (*recognises)(const uint8_t magic[DECODER_MAGIC_BYTES]);
	void *(*open)(unsigned threads); /* NULL without memory */
	enum decoded (*step)(void *state, struct flow *flow);
	void (*close)(void *state);
};

extern const struct decoder gzip_decoder, xz_decoder, zstd_decoder;

#endif
