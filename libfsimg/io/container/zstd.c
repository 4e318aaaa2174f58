/*
 * zstd files. In zstd's "seekable format", a last frame that decompressors skip has the two sizes
 * of each frame before it, and ends with their count, some flags and a magic number.
 */
#include "codec/endian.h"
#include "io/container/compressed.h"
#include "io/container/compressor.h"

#ifdef HAVE_ZSTD

#include <zstd.h>
#include <zstd_errors.h>

#define TABLE_MAGIC 0x184d2a5e
#define FOOTER_MAGIC 0x8f92eab1

enum { HEADER_BYTES = 8, ENTRY_BYTES = 8, CHECKSUM_BYTES = 4, FOOTER_BYTES = 9 };
enum { FLAGS_AT = 4, MAGIC_AT = 5, HAS_CHECKSUMS = 0x80, FRAME_HEADER_BYTES = 18 };

static bool
explain(size_t result, struct fsimg_error *err)
{
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return fail(err, FSIMG_NO_MEMORY, "out of memory");
	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		return fail_window(err);
	return fail(err, FSIMG_DAMAGED, "bad data or a wrong checksum");
}

static bool
run(struct decoding *job, ZSTD_DCtx *context, struct fsimg_error *err)
{
	ZSTD_inBuffer in = {job->in, 0, 0};

	for (size_t pending = 1; pending != 0 || job->piece == NULL;) {
		ZSTD_outBuffer out = {job->out, sizeof(job->out), 0};

		if (in.pos == in.size) {
			in.pos = 0;
			if (!decoding_fill(job, &in.size, err))
				return false;
		}
		if (in.size == 0 && pending == 0)
			break;
		pending = ZSTD_decompressStream(context, &out, &in);
		if (ZSTD_isError(pending))
			return explain(pending, err);
		if (in.size == 0 && out.pos == 0 && pending != 0)
			return fail_cut_short(err);
		if (!decoding_put(job, out.pos, err))
			return false;
	}
	return true;
}

bool
zstd_decode(struct decoding *job, struct fsimg_error *err)
{
	ZSTD_DCtx *context = allocated(ZSTD_createDCtx(), err);

	if (context == NULL)
		return false;
	ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, (int)log2_u64(MAX_WINDOW_BYTES));

	bool ok = run(job, context, err);

	ZSTD_freeDCtx(context);
	return ok;
}

/* A table that does not account for all before it belongs to only a part of the file. */
static bool
list_frames(const uint8_t *table, uint64_t count, uint64_t entry_bytes, uint64_t table_offset,
    piece_list *pieces, struct fsimg_error *err)
{
	uint64_t at = 0;
	bool is_sound = get32(table, LITTLE) == TABLE_MAGIC;

	for (uint64_t i = 0; is_sound && i < count; i++) {
		const uint8_t *entry = table + HEADER_BYTES + i * entry_bytes;
		struct piece piece = {.bytes = get32(entry + 4, LITTLE),
		    .packed_offset = at,
		    .packed_bytes = get32(entry, LITTLE)};

		if (!pieces_add(pieces, piece, err))
			return false;
		is_sound = piece.packed_bytes != 0 && piece.bytes != 0;
		at += piece.packed_bytes;
	}
	if (!is_sound || at != table_offset)
		pieces->count = 0;
	return true;
}

static bool
read_table(struct device *file, piece_list *pieces, struct fsimg_error *err)
{
	uint8_t footer[FOOTER_BYTES];

	if (file->size_bytes < sizeof(footer))
		return true;
	if (!device_read(file, footer, sizeof(footer), file->size_bytes - sizeof(footer), err))
		return false;

	uint64_t count = get32(footer, LITTLE);
	uint64_t entry_bytes =
	    ENTRY_BYTES + (footer[FLAGS_AT] & HAS_CHECKSUMS ? CHECKSUM_BYTES : 0);
	uint64_t length = HEADER_BYTES + count * entry_bytes + FOOTER_BYTES;

	if (get32(footer + MAGIC_AT, LITTLE) != FOOTER_MAGIC || count > MAX_PIECES ||
	    length > file->size_bytes)
		return true;

	uint8_t *table = allocate(1, length, err);
	bool ok = table != NULL &&
	    device_read(file, table, length, file->size_bytes - length, err) &&
	    list_frames(table, count, entry_bytes, file->size_bytes - length, pieces, err);

	free(table);
	return ok;
}

struct device *
zstd_open(struct unpacking *how, struct fsimg_error *err)
{
	uint8_t head[FRAME_HEADER_BYTES];
	size_t length = min_u64(sizeof(head), how->file->size_bytes);
	piece_list pieces = {0};
	bool ok =
	    device_read(how->file, head, length, 0, err) && read_table(how->file, &pieces, err);

	if (ok && pieces_are_useful(&pieces))
		return pieces_open(how, &pieces, zstd_decode, err);
	free(pieces.items);
	if (!ok)
		return NULL;

	uint64_t claimed_bytes = ZSTD_getFrameContentSize(head, length);

	return whole_open(
	    how, zstd_decode, claimed_bytes < ZSTD_CONTENTSIZE_ERROR ? claimed_bytes : 0, err);
}

static bool
compress_piece(struct fsimg_compressor *compressor, struct packed_piece *piece)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	(void)compressor;
	if (context == NULL)
		return false;
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);

	size_t result = ZSTD_compress2(
	    context, piece->packed, piece->room_bytes, piece->data, piece->record.bytes);

	ZSTD_freeCCtx(context);
	piece->record.packed_bytes = (uint32_t)result;
	return !ZSTD_isError(result);
}

static bool
write_table(struct fsimg_compressor *compressor, const record_list *pieces, struct fsimg_error *err)
{
	size_t length = HEADER_BYTES + pieces->count * ENTRY_BYTES + FOOTER_BYTES;
	uint8_t *table = allocate(1, length, err);

	if (table == NULL)
		return false;

	uint8_t *at = table + HEADER_BYTES;

	put32(table, LITTLE, TABLE_MAGIC);
	put32(table + 4, LITTLE, length - HEADER_BYTES);
	for (size_t i = 0; i < pieces->count; i++, at += ENTRY_BYTES) {
		put32(at, LITTLE, pieces->items[i].packed_bytes);
		put32(at + 4, LITTLE, pieces->items[i].bytes);
	}
	put32(at, LITTLE, pieces->count);
	put32(at + MAGIC_AT, LITTLE, FOOTER_MAGIC);

	bool ok = compressor_put(compressor, table, length, err);

	free(table);
	return ok;
}

const struct encoder zstd_encoder = {.piece_bytes = 8 * MIB,
    .memory_bytes = 2 * MIB,
    .compress = compress_piece,
    .end = write_table};

#else

bool
zstd_decode(struct decoding *job, struct fsimg_error *err)
{
	(void)job;
	return container_unsupported("zstd", "libzstd-dev", err);
}

struct device *
zstd_open(struct unpacking *how, struct fsimg_error *err)
{
	return whole_open(how, zstd_decode, 0, err);
}

static bool
refuse(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	(void)compressor;
	return zstd_decode(NULL, err);
}

const struct encoder zstd_encoder = {.begin = refuse};

#endif
