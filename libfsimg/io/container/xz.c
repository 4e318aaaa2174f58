/* xz files. Each ends in an index of its blocks. */
#include "io/container/compressed.h"
#include "io/container/compressor.h"

#ifdef HAVE_LZMA

#include <lzma.h>

#define MEMORY_LIMIT_BYTES (MAX_WINDOW_BYTES + MIB)
#define INDEX_LIMIT_BYTES (48 * MIB)
#define VERSION_WITH_FILE_INFO 50040002
#define CHECK LZMA_CHECK_CRC64
#define STEP_BYTES (256 * KIB)

static bool
succeeded(lzma_ret result, struct fsimg_error *err)
{
	switch (result) {
	case LZMA_OK:
	case LZMA_STREAM_END:
		return true;
	case LZMA_MEM_ERROR:
		return fail(err, FSIMG_NO_MEMORY, "out of memory");
	case LZMA_MEMLIMIT_ERROR:
		return fail_window(err);
	case LZMA_BUF_ERROR:
		return fail_cut_short(err);
	default:
		return fail(err, FSIMG_DAMAGED, "bad data or a wrong checksum");
	}
}

static bool
run(struct decoding *job, lzma_stream *stream, struct fsimg_error *err)
{
	lzma_ret result = LZMA_OK;

	while (result == LZMA_OK) {
		if (stream->avail_in == 0) {
			stream->next_in = job->in;
			if (!decoding_fill(job, &stream->avail_in, err))
				return false;
		}
		stream->next_out = job->out;
		stream->avail_out = sizeof(job->out);
		result = lzma_code(stream, stream->avail_in == 0 ? LZMA_FINISH : LZMA_RUN);
		if (!decoding_put(job, sizeof(job->out) - stream->avail_out, err))
			return false;
	}
	return succeeded(result, err);
}

bool
xz_decode(struct decoding *job, struct fsimg_error *err)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	uint32_t flags = job->piece == NULL ? LZMA_CONCATENATED : 0;
	bool ok = succeeded(lzma_stream_decoder(&stream, MEMORY_LIMIT_BYTES, flags), err) &&
	    run(job, &stream, err);

	lzma_end(&stream);
	return ok;
}

static bool
decode_block(struct decoding *job, struct fsimg_error *err)
{
	lzma_filter filters[LZMA_FILTERS_MAX + 1];
	lzma_block block = {.check = (lzma_check)job->piece->check, .filters = filters};
	lzma_stream stream = LZMA_STREAM_INIT;

	if (!decoding_fill(job, &stream.avail_in, err))
		return false;
	block.header_size = lzma_block_header_size_decode(job->in[0]);
	if (block.header_size > stream.avail_in)
		return fail_cut_short(err);
	if (!succeeded(lzma_block_header_decode(&block, NULL, job->in), err))
		return false;
	stream.next_in = job->in + block.header_size;
	stream.avail_in -= block.header_size;

	bool ok = (lzma_raw_decoder_memusage(filters) <= MEMORY_LIMIT_BYTES || fail_window(err)) &&
	    succeeded(lzma_block_decoder(&stream, &block), err) && run(job, &stream, err);

	lzma_end(&stream);
	for (size_t i = 0; filters[i].id != LZMA_VLI_UNKNOWN; i++)
		free(filters[i].options);
	return ok;
}

/* Leaves `index` NULL if the file has no sound one. */
static bool
read_index(struct device *file, lzma_index **index, struct fsimg_error *err)
{
#if LZMA_VERSION >= VERSION_WITH_FILE_INFO
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result =
	    lzma_file_info_decoder(&stream, index, INDEX_LIMIT_BYTES, file->size_bytes);
	uint8_t buffer[8 * KIB];
	bool ok = true;

	for (uint64_t at = 0; ok && (result == LZMA_OK || result == LZMA_SEEK_NEEDED);) {
		if (result == LZMA_SEEK_NEEDED)
			at = stream.seek_pos;
		if (result == LZMA_SEEK_NEEDED || stream.avail_in == 0) {
			stream.next_in = buffer;
			stream.avail_in = min_u64(sizeof(buffer), file->size_bytes - at);
			ok = device_read(file, buffer, stream.avail_in, at, err);
			at += stream.avail_in;
		}
		if (ok)
			result = lzma_code(&stream, LZMA_RUN);
	}
	lzma_end(&stream);
	return ok && (result != LZMA_MEM_ERROR || succeeded(result, err));
#else
	(void)file;
	(void)index;
	(void)err;
	return true;
#endif
}

static bool
list_blocks(const lzma_index *index, piece_list *pieces, struct fsimg_error *err)
{
	lzma_index_iter place;

	lzma_index_iter_init(&place, index);
	while (!lzma_index_iter_next(&place, LZMA_INDEX_ITER_NONEMPTY_BLOCK)) {
		struct piece piece = {.bytes = place.block.uncompressed_size,
		    .packed_offset = place.block.compressed_file_offset,
		    .packed_bytes = place.block.total_size,
		    .check = (uint8_t)place.stream.flags->check};

		if (!pieces_add(pieces, piece, err))
			return false;
	}
	return true;
}

struct device *
xz_open(struct unpacking *how, struct fsimg_error *err)
{
	lzma_index *index = NULL;
	piece_list pieces = {0};
	bool ok = read_index(how->file, &index, err) &&
	    (index == NULL || list_blocks(index, &pieces, err));
	uint64_t claimed_bytes = index == NULL ? 0 : lzma_index_uncompressed_size(index);

	lzma_index_end(index, NULL);
	if (ok && pieces_are_useful(&pieces))
		return pieces_open(how, &pieces, decode_block, err);
	free(pieces.items);
	return ok ? whole_open(how, xz_decode, claimed_bytes, err) : NULL;
}

static bool
write_header(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	uint8_t header[LZMA_STREAM_HEADER_SIZE];

	return succeeded(
		   lzma_stream_header_encode(&(lzma_stream_flags){.check = CHECK}, header), err) &&
	    compressor_put(compressor, header, sizeof(header), err);
}

/* A piece takes seconds, so it goes in steps. */
static bool
encode_block(struct fsimg_compressor *compressor, struct packed_piece *piece, lzma_block *block)
{
	lzma_stream stream = {.next_in = piece->data,
	    .next_out = piece->packed + block->header_size,
	    .avail_out = piece->room_bytes - block->header_size};
	lzma_ret result = lzma_block_encoder(&stream, block);

	while (result == LZMA_OK && compressor_goes_on(compressor)) {
		uint64_t left = piece->record.bytes - stream.total_in;

		stream.avail_in = (size_t)min_u64(left, STEP_BYTES);
		result = lzma_code(&stream, left > 0 ? LZMA_RUN : LZMA_FINISH);
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

/* The header gets both sizes, which let a reader share the blocks out among threads. */
static bool
compress_piece(struct fsimg_compressor *compressor, struct packed_piece *piece)
{
	lzma_options_lzma options;
	lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
	lzma_block block = {.check = CHECK,
	    .filters = filters,
	    .compressed_size = piece->room_bytes,
	    .uncompressed_size = piece->record.bytes};

	lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
	options.dict_size =
	    (uint32_t)min_u64(options.dict_size, max_u64(piece->record.bytes, LZMA_DICT_SIZE_MIN));
	if (lzma_block_header_size(&block) != LZMA_OK || !encode_block(compressor, piece, &block) ||
	    lzma_block_header_encode(&block, piece->packed) != LZMA_OK)
		return false;
	piece->record.packed_bytes = (uint32_t)lzma_block_total_size(&block);
	piece->record.extra = (uint32_t)lzma_block_unpadded_size(&block);
	return true;
}

static bool
write_index(struct fsimg_compressor *compressor, const lzma_index *index, struct fsimg_error *err)
{
	size_t length = lzma_index_size(index), used = 0;
	lzma_stream_flags flags = {.check = CHECK, .backward_size = length};
	uint8_t *tail = allocate(1, length + LZMA_STREAM_HEADER_SIZE, err);
	bool ok = tail != NULL &&
	    succeeded(lzma_index_buffer_encode(index, tail, &used, length), err) &&
	    succeeded(lzma_stream_footer_encode(&flags, tail + length), err) &&
	    compressor_put(compressor, tail, length + LZMA_STREAM_HEADER_SIZE, err);

	free(tail);
	return ok;
}

static bool
write_tail(struct fsimg_compressor *compressor, const record_list *pieces, struct fsimg_error *err)
{
	lzma_index *index = allocated(lzma_index_init(NULL), err);
	bool ok = index != NULL;

	for (size_t i = 0; ok && i < pieces->count; i++)
		ok = succeeded(
		    lzma_index_append(index, NULL, pieces->items[i].extra, pieces->items[i].bytes),
		    err);
	ok = ok && write_index(compressor, index, err);
	lzma_index_end(index, NULL);
	return ok;
}

/* The sizes are those of xz's own threads, at the default level. */
const struct encoder xz_encoder = {.piece_bytes = 24 * MIB,
    .memory_bytes = 94 * MIB,
    .begin = write_header,
    .compress = compress_piece,
    .end = write_tail};

#else

bool
xz_decode(struct decoding *job, struct fsimg_error *err)
{
	(void)job;
	return container_unsupported("xz", "liblzma-dev", err);
}

struct device *
xz_open(struct unpacking *how, struct fsimg_error *err)
{
	return whole_open(how, xz_decode, 0, err);
}

static bool
refuse(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	(void)compressor;
	return xz_decode(NULL, err);
}

const struct encoder xz_encoder = {.begin = refuse};

#endif
