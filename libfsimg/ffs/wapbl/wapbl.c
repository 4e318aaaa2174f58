#include "ffs/wapbl/wapbl.h"

/* A record's first sector, and then an entry of each kind. */
enum { LENGTH_AT = 4, COUNT_AT = 8, CLEAR_AT = 12, ENTRIES_AT = 16 };
enum { RANGE_LENGTH_AT = 12, RANGE_BYTES = 16 };
enum { INODE_MODE_AT = 4, INODE_BYTES = 8 };

/* clang-format off */
#define HOST struct wapbl_header
static const struct field header_fields[] = {
	FIELD(type,           HEX,      U32(0)),
	FIELD(len,            UNSIGNED, U32(4)),
	FIELD(checksum,       HEX,      U32(8)),
	FIELD(generation,     UNSIGNED, U32(12)),
	FIELD(fsid,           HEX,      U32(16)),
	FIELD(time,           TIME,     I64(24)),
	FIELD(timensec,       SIGNED,   I32(32)),
	FIELD(version,        UNSIGNED, U32(36)),
	FIELD(log_dev_bshift, UNSIGNED, U32(40)),
	FIELD(fs_dev_bshift,  UNSIGNED, U32(44)),
	FIELD(head,           UNSIGNED, U64(48)),
	FIELD(tail,           UNSIGNED, U64(56)),
	FIELD(circ_off,       UNSIGNED, U64(64)),
	FIELD(circ_size,      UNSIGNED, U64(72)),
};
const struct record wapbl_header_record = RECORD(header_fields, 80);
#undef HOST
/* clang-format on */

static bool
is_sector_size(uint64_t bytes)
{
	return is_power_of_two(bytes) && bytes >= SECTOR_BYTES && bytes <= WAPBL_MAX_SECTOR_BYTES;
}

uint64_t
wapbl_locator(const struct ffs *fs, unsigned which)
{
	const uint64_t *locators = fs->sb.journallocs;

	return is_sector_size(__builtin_bswap64(locators[JOURNAL_UNIT]))
	    ? __builtin_bswap64(locators[which])
	    : locators[which];
}

/* Takes this copy if it is a header, and newer than the one in hand. */
static bool
consider_header(struct wapbl *log, size_t copy, struct fsimg_error *err)
{
	uint8_t *raw = log->raw_headers[copy];
	struct wapbl_header header;

	if (!device_read(log->fs->vol.uncached, raw, SECTOR_BYTES,
		log->disk_offset + copy * log->sector_bytes, err))
		return fail_within(err, "the journal's header");

	enum byte_order order = get32(raw, BIG) == WAPBL_HEADER ? BIG : LITTLE;

	record_decode(&wapbl_header_record, (struct encoding){0, order}, raw, &header);
	if (header.type != WAPBL_HEADER ||
	    (log->header.type == WAPBL_HEADER && header.generation <= log->header.generation))
		return true;
	log->order = order;
	log->header = header;
	log->newer = copy;
	return true;
}

static bool
is_position(const struct wapbl *log, uint64_t position)
{
	return position % log->sector_bytes == 0 &&
	    position <= log->header.circ_off + log->header.circ_size;
}

static bool
header_is_sound(const struct wapbl *log)
{
	const struct wapbl_header *header = &log->header;

	return header->version <= WAPBL_VERSION &&
	    header->log_dev_bshift == log2_u64(log->sector_bytes) &&
	    header->circ_off == WAPBL_HEADERS * log->sector_bytes && header->circ_size != 0 &&
	    fits_within(header->circ_off, header->circ_size, log->size_bytes) &&
	    is_position(log, header->circ_size) && is_position(log, header->head) &&
	    is_position(log, header->tail);
}

bool
wapbl_open(struct ffs *fs, struct wapbl *log, struct fsimg_error *err)
{
	uint64_t unit = wapbl_locator(fs, JOURNAL_UNIT);

	*log = (struct wapbl){.fs = fs,
	    .sector_bytes = unit,
	    .disk_offset = mul_capped(wapbl_locator(fs, JOURNAL_START), unit),
	    .size_bytes = mul_capped(wapbl_locator(fs, JOURNAL_COUNT), unit)};
	if (!is_sector_size(unit))
		return fail(err, FSIMG_DAMAGED, "the journal's sector size is impossible");
	if (!fits_within(log->disk_offset, log->size_bytes, fs->vol.dev->size_bytes))
		return fail(err, FSIMG_UNREADABLE, "the journal lies past the end of the image");
	for (size_t copy = 0; copy < WAPBL_HEADERS; copy++) {
		if (!consider_header(log, copy, err))
			return false;
	}
	if (log->header.type != WAPBL_HEADER)
		return fail(err, FSIMG_DAMAGED, "the journal has no header");
	return header_is_sound(log) || fail(err, FSIMG_DAMAGED, "the journal's header is damaged");
}

uint64_t
wapbl_empty_header(const struct wapbl *log, uint8_t raw[SECTOR_BYTES])
{
	struct wapbl_header header = log->header;

	header.generation++;
	header.head = header.tail = 0;
	memcpy(raw, log->raw_headers[log->newer], SECTOR_BYTES);
	record_encode(&wapbl_header_record, (struct encoding){0, log->order}, &header, raw);
	return log->disk_offset + (log->newer + 1) % WAPBL_HEADERS * log->sector_bytes;
}

bool
wapbl_empty(const struct wapbl *log, struct fsimg_error *err)
{
	uint8_t raw[SECTOR_BYTES];

	return device_write(log->fs->vol.dev, raw, sizeof(raw), wapbl_empty_header(log, raw), err);
}

/* From the ring's start. A position below that stands for the start. */
static uint64_t
ring_offset(const struct wapbl *log, uint64_t position)
{
	return sub_capped(position, log->header.circ_off) % log->header.circ_size;
}

bool
wapbl_read(const struct wapbl *log, void *buffer, uint64_t length, uint64_t position,
    struct fsimg_error *err)
{
	for (uint64_t done = 0, here; done < length; done += here) {
		uint64_t at = ring_offset(log, position + done);

		here = min_u64(length - done, log->header.circ_size - at);
		if (!device_read(log->fs->vol.uncached, (uint8_t *)buffer + done, here,
			log->disk_offset + log->header.circ_off + at, err))
			return fail_within(err, "the journal");
	}
	return true;
}

static const char *
decode_inodes(const struct wapbl *log, const uint8_t *raw, struct wapbl_record *record)
{
	record->starts_list = get32(raw + CLEAR_AT, log->order) != 0;
	for (size_t i = 0; i < record->count; i++) {
		const uint8_t *at = raw + ENTRIES_AT + i * INODE_BYTES;
		uint64_t ino = get32(at, log->order);

		if (ino < FSIMG_ROOT_INO || ino >= log->fs->vol.inode_limit)
			return "names an inode that cannot exist";
		record->entries[i] =
		    (struct wapbl_entry){.ino = ino, .mode = get32(at + INODE_MODE_AT, log->order)};
	}
	return NULL;
}

static const char *
decode_ranges(const struct wapbl *log, const uint8_t *raw, struct wapbl_record *record)
{
	for (size_t i = 0; i < record->count; i++) {
		const uint8_t *at = raw + ENTRIES_AT + i * RANGE_BYTES;
		struct wapbl_entry entry = {
		    .disk_offset = mul_capped(get64(at, log->order), SECTOR_BYTES),
		    .size_bytes = get32(at + RANGE_LENGTH_AT, log->order),
		    .position = record->position + record->size_bytes};

		if (entry.size_bytes > MAX_BLOCK_BYTES || entry.size_bytes % SECTOR_BYTES != 0 ||
		    !fits_within(entry.disk_offset, entry.size_bytes, log->fs->vol.size_bytes))
			return "names a block that cannot exist";
		if (record->type == WAPBL_BLOCKS)
			record->size_bytes += entry.size_bytes;
		record->entries[i] = entry;
	}
	record->size_bytes = round_up(record->size_bytes, log->sector_bytes);
	return NULL;
}

static const char *
decode_record(const struct wapbl *log, const uint8_t *raw, struct wapbl_record *record)
{
	uint32_t type = get32(raw, log->order);

	if (type != WAPBL_BLOCKS && type != WAPBL_REVOCATIONS && type != WAPBL_INODES)
		return "is of no known type";
	record->type = (enum wapbl_type)type;
	record->size_bytes = log->sector_bytes;
	record->starts_list = false;
	record->count = get32(raw + COUNT_AT, log->order);
	if (record->count >
	    (log->sector_bytes - ENTRIES_AT) / (type == WAPBL_INODES ? INODE_BYTES : RANGE_BYTES))
		return "has too many entries";

	const char *fault = type == WAPBL_INODES ? decode_inodes(log, raw, record)
						 : decode_ranges(log, raw, record);

	if (fault == NULL && record->size_bytes != get32(raw + LENGTH_AT, log->order))
		return "has the wrong length";
	return fault;
}

bool
wapbl_next_record(const struct wapbl *log, uint64_t position, struct wapbl_record *record)
{
	uint8_t raw[WAPBL_MAX_SECTOR_BYTES];
	struct fsimg_error ignored;

	for (; position < log->header.circ_off + log->header.circ_size;
	     position += log->sector_bytes) {
		record->position = position;
		if (wapbl_read(log, raw, log->sector_bytes, position, &ignored) &&
		    decode_record(log, raw, record) == NULL)
			return true;
	}
	return false;
}

/* A head that equals the tail leaves nothing to replay, as it does for the kernel. */
bool
wapbl_visit(const struct wapbl *log, wapbl_visitor *visit, void *context, struct fsimg_error *err)
{
	const struct wapbl_header *header = &log->header;
	uint64_t at = ring_offset(log, header->tail);
	uint64_t left =
	    (ring_offset(log, header->head) + header->circ_size - at) % header->circ_size;
	uint8_t raw[WAPBL_MAX_SECTOR_BYTES];
	struct wapbl_record record;

	for (; left > 0; left -= record.size_bytes, at += record.size_bytes) {
		record.position = header->circ_off + at % header->circ_size;
		if (!wapbl_read(log, raw, log->sector_bytes, record.position, err))
			return false;

		const char *fault = decode_record(log, raw, &record);

		if (fault != NULL || record.size_bytes > left)
			return fail(err, FSIMG_DAMAGED,
			    "the journal's record at byte %" PRIu64 " %s", record.position,
			    fault != NULL ? fault : "runs past the head");
		if (!visit(context, &record, err))
			return false;
	}
	return true;
}
