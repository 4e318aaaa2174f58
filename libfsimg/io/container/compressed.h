/*
 * Compressed images. One with an index is a row of pieces, each decompressed when it is needed.
 * Any other is decompressed whole, into a sparse temporary file.
 */
#ifndef IO_CONTAINER_COMPRESSED_H
#define IO_CONTAINER_COMPRESSED_H

#include "base/arith.h"
#include "base/memory.h"
#include "io/container/container.h"

#define DECODING_BYTES (64 * KIB)
#define MAX_PIECES 2000000

/* The most history that a decompressor may ask for. libFuzzer's builds allow little memory. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define MAX_WINDOW_BYTES (16 * MIB)
#else
#define MAX_WINDOW_BYTES (256 * MIB)
#endif

struct piece {
	uint64_t offset, bytes; /* in the image */
	uint64_t packed_offset,
	    packed_bytes; /* in the file; with no bytes there, it is all zeros */
	uint8_t check;    /* xz's kind of checksum */
	bool was_decoded, is_spilled, is_lost;
};

/* One run of a decompressor, over a piece or over the whole file. */
struct decoding {
	struct device *file;
	uint64_t at, end;          /* what is left of the input */
	const struct piece *piece; /* NULL: go on past the end of a stream, to that of the file */
	uint64_t produced;
	bool (*put)(struct decoding *job, size_t length, struct fsimg_error *err); /* takes `out` */
	void *context;
	uint8_t in[DECODING_BYTES], out[DECODING_BYTES];
};

/* FSIMG_DAMAGED for bad or missing data, once all that came before it has been put. */
typedef bool decoder(struct decoding *job, struct fsimg_error *err);

/* Refills `in`. The length is 0 at the end. */
bool decoding_fill(struct decoding *job, size_t *length, struct fsimg_error *err);
bool decoding_put(struct decoding *job, size_t length, struct fsimg_error *err);
bool fail_cut_short(struct fsimg_error *err);
bool fail_window(struct fsimg_error *err);

typedef VECTOR(struct piece) piece_list;

/* Appends one, and sets its offset. */
bool pieces_add(piece_list *pieces, struct piece piece, struct fsimg_error *err);

/* Whether they are a better way into the file than decompressing it whole. */
bool pieces_are_useful(const piece_list *pieces);

/* Takes the list, even if it fails. */
struct device *pieces_open(
    struct unpacking *how, piece_list *list, decoder *decode, struct fsimg_error *err);

/* `claimed_bytes` is what the file says that it holds, or 0. */
struct device *whole_open(
    struct unpacking *how, decoder *decode, uint64_t claimed_bytes, struct fsimg_error *err);

/* The temporary file. It is made by the first write. */
struct spill {
	struct device *dev;
	uint64_t stored_bytes;
};

/* Leaves holes for zeros, and refuses to store out of all proportion to the job's file. */
bool spill_write(struct spill *spill, const struct decoding *job, size_t length, uint64_t offset,
    struct fsimg_error *err);
bool spill_extend(struct spill *spill, uint64_t size_bytes, struct fsimg_error *err);
void spill_close(struct spill *spill);

decoder zlib_decode, xz_decode, zstd_decode;

struct device *gzip_open(struct unpacking *how, struct fsimg_error *err);
struct device *xz_open(struct unpacking *how, struct fsimg_error *err);
struct device *zstd_open(struct unpacking *how, struct fsimg_error *err);
struct device *uzip_open(struct unpacking *how, struct fsimg_error *err);
bool uzip_recognises(const uint8_t *head);

#endif
