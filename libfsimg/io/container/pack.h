/* Writing an image in order, compressed in pieces that do not depend on each other. */
#ifndef IO_CONTAINER_PACK_H
#define IO_CONTAINER_PACK_H

#include "base/arith.h"
#include "io/container/container.h"

#define PACKED_PIECE_BYTES (4 * MIB)
#define PACKED_ROOM_BYTES (PACKED_PIECE_BYTES + PACKED_PIECE_BYTES / 16)

struct packed_piece {
	uint8_t *data, *packed; /* of those two sizes */
	size_t bytes, packed_bytes;
	uint64_t extra; /* the encoder's own: a checksum, or a size for its index */
};

struct encoder {
	/* Runs on any thread, and can fail only for lack of memory. */
	bool (*compress)(struct packed_piece *piece);
	/* Is shown the pieces in order, as they are written. */
	bool (*record)(void *context, const struct packed_piece *piece, struct fsimg_error *err);
	void *context;
};

bool pack_pieces(struct device *from, const struct packing *how, const struct encoder *encoder,
    struct fsimg_error *err);
bool pack_write(
    const struct packing *how, const void *data, size_t length, struct fsimg_error *err);

bool pack_raw(struct device *from, const struct packing *how, struct fsimg_error *err);
bool gzip_pack(struct device *from, const struct packing *how, struct fsimg_error *err);
bool xz_pack(struct device *from, const struct packing *how, struct fsimg_error *err);
bool zstd_pack(struct device *from, const struct packing *how, struct fsimg_error *err);

#endif
