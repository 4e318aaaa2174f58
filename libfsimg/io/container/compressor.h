/* What the compressor of fsimg/compress.h shares with its encoders, and with pack.c. */
#ifndef IO_CONTAINER_COMPRESSOR_H
#define IO_CONTAINER_COMPRESSOR_H

#include "base/arith.h"
#include "base/memory.h"

#include <fsimg/compress.h>

#define SMALL_PIECE_BYTES (4 * MIB)

struct piece_record {
	uint32_t bytes, packed_bytes;
	uint32_t extra; /* the encoder's own: a checksum, or a size for its index */
};

struct packed_piece {
	uint8_t *data, *packed;
	size_t room_bytes; /* of `packed`; enough for data that does not compress */
	struct piece_record record;
};

typedef VECTOR(struct piece_record) record_list;

struct encoder {
	size_t piece_bytes;  /* unless they are to be small */
	size_t memory_bytes; /* that one call of `compress` takes */

	bool (*begin)(struct fsimg_compressor *compressor, struct fsimg_error *err); /* or NULL */
	/* Runs on any thread. It fails for lack of memory, or if compressor_goes_on says to. */
	bool (*compress)(struct fsimg_compressor *compressor, struct packed_piece *piece);
	bool (*end)(struct fsimg_compressor *compressor, const record_list *pieces,
	    struct fsimg_error *err);
};

extern const struct encoder gzip_encoder, xz_encoder, zstd_encoder;

/* For `begin` and `end`. */
bool compressor_put(
    struct fsimg_compressor *compressor, const void *bytes, size_t length, struct fsimg_error *err);

/* For a slow `compress` to ask now and then. */
bool compressor_goes_on(struct fsimg_compressor *compressor);

/* Adds a whole piece of zeros, after other whole pieces. Only the first is compressed. */
bool compressor_add_zeros(struct fsimg_compressor *compressor, struct fsimg_error *err);

#endif
