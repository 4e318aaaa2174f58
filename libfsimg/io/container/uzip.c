/*
 * FreeBSD's uzip. After 128 bytes of shell script come the size of a block, the number of blocks,
 * and the offset of each and of their end, all big-endian. A block of zeros takes up no bytes, and
 * one that repeats an earlier block has that block's offset.
 */
#include "codec/endian.h"
#include "io/container/compressed.h"

#include <string.h>

#define SCRIPT "#!/bin/sh\n#"
#define MAX_BLOCK_BYTES (16 * MIB)

enum { BLOCK_BYTES_AT = 128, COUNT_AT = 132, TABLE_AT = 136, OFFSET_BYTES = 8 };

/*
 * The script's second line is like "#V2.0": the letter gives the method, and is small if blocks
 * repeat.
 */
static decoder *
decoder_of(const uint8_t *head)
{
	const uint8_t *version = head + strlen(SCRIPT);

	if (memcmp(head, SCRIPT, strlen(SCRIPT)) != 0 || version[1] < '2' || version[1] > '4' ||
	    version[2] != '.')
		return NULL;
	switch (version[0]) {
	case 'V':
	case 'v':
		return zlib_decode;
	case 'L':
	case 'l':
		return xz_decode;
	case 'Z':
	case 'z':
		return zstd_decode;
	default:
		return NULL;
	}
}

bool
uzip_recognises(const uint8_t *head)
{
	return decoder_of(head) != NULL;
}

static bool
list_blocks(const uint8_t *table, uint64_t count, uint64_t block_bytes, piece_list *pieces,
    struct fsimg_error *err)
{
	/* Where the next block that is no repeat must start. */
	uint64_t fresh = get64(table, BIG);

	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = get64(table + i * OFFSET_BYTES, BIG), next = i + 1;

		if (start == fresh) {
			while (next < count && get64(table + next * OFFSET_BYTES, BIG) < start)
				next++;
			fresh = get64(table + next * OFFSET_BYTES, BIG);
		}
		if (start > fresh)
			return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
			    "the uzip file's table is damaged at block %" PRIu64, i);

		/* A stream knows its own end, so a repeat needs only a bound. */
		struct piece piece = {
		    .bytes = block_bytes, .packed_offset = start, .packed_bytes = fresh - start};

		if (!pieces_add(pieces, piece, err))
			return false;
	}
	return true;
}

static bool
check_header(
    const struct device *file, uint64_t count, uint64_t block_bytes, struct fsimg_error *err)
{
	if (count == 0 || block_bytes == 0 || block_bytes % SECTOR_BYTES != 0 ||
	    !fits_within(TABLE_AT, (count + 1) * OFFSET_BYTES, file->size_bytes))
		return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "the uzip file's header is damaged or cut short");
	return (count <= MAX_PIECES && block_bytes <= MAX_BLOCK_BYTES) ||
	    fail(err, FSIMG_LIMIT, "the uzip file is beyond the limit of %d blocks of 16 MiB",
		MAX_PIECES);
}

struct device *
uzip_open(struct unpacking *how, struct fsimg_error *err)
{
	uint8_t head[TABLE_AT] = {0};

	if (!device_read(how->file, head, min_u64(sizeof(head), how->file->size_bytes), 0, err))
		return NULL;

	uint64_t block_bytes = get32(head + BLOCK_BYTES_AT, BIG),
		 count = get32(head + COUNT_AT, BIG);
	decoder *decode = decoder_of(head);
	piece_list pieces = {0};
	uint8_t *table = NULL;
	bool ok = check_header(how->file, decode == NULL ? 0 : count, block_bytes, err) &&
	    (table = allocate(count + 1, OFFSET_BYTES, err)) != NULL &&
	    device_read(how->file, table, (count + 1) * OFFSET_BYTES, TABLE_AT, err) &&
	    list_blocks(table, count, block_bytes, &pieces, err);

	free(table);
	if (ok)
		return pieces_open(how, &pieces, decode, err);
	free(pieces.items);
	return NULL;
}
