#include "io/undo/journal.h"

#include "codec/endian.h"
#include "io/device/rescue_map.h"

#include <zlib.h>

#define MAGIC "FSIMGUND"
#define FIRST_VERSION 1 /* has no sizes, and its records count from the start of the volume */
#define FORMAT_VERSION 2
#define CRC_AT (SECTOR_BYTES - 4)
#define STATUS_SLOTS 2
#define FINGERPRINTS_AT ((1 + STATUS_SLOTS) * SECTOR_BYTES)

enum {
	HEAD_VERSION = 8,
	HEAD_FINGERPRINT_COUNT = 12,
	HEAD_IMAGE_BYTES = 16,
	HEAD_VOLUME_OFFSET = 24,
	HEAD_VOLUME_BYTES = 32,
	HEAD_TIME = 40,
	HEAD_FINGERPRINT_CRC = 48
};
enum {
	STATUS_SEQUENCE = 0,
	STATUS_END = 8,
	STATUS_TRANSACTIONS = 16,
	STATUS_APPLIED = 24,
	STATUS_IN_DOUBT = 32
};
enum {
	FINGERPRINT_OFFSET = 0,
	FINGERPRINT_LENGTH = 8,
	FINGERPRINT_DIGEST = 16,
	FINGERPRINT_BYTES = 20
};
enum {
	RECORD_CRC = 0,
	RECORD_FLAGS = 4,
	RECORD_POSITION = 8,
	RECORD_OFFSET = 16,
	RECORD_LENGTH = 24,
	RECORD_HEAD_BYTES = 28
};
enum {
	STARTS_TRANSACTION = 0x1,
	AFTER_BARRIER = 0x2,
	OLD_IS_ZERO = 0x4,
	NEW_IS_ZERO = 0x8,
	IS_MARK = 0x10,
	IS_SIZE = 0x20
};

/* The buffer holds one record as it is stored, and then a step's worth of zeros. */
#define ZEROS_AT (RECORD_HEAD_BYTES + 2 * MAX_STEP_BYTES)

static uint32_t
checksum(const uint8_t *bytes, size_t length)
{
	return (uint32_t)crc32_z(0, bytes, length);
}

static bool
is_sealed(const uint8_t *sector)
{
	return get32(sector + CRC_AT, LITTLE) == checksum(sector, CRC_AT);
}

static void
seal(uint8_t *sector)
{
	put32(sector + CRC_AT, LITTLE, checksum(sector, CRC_AT));
}

static bool
put(struct undo_journal *journal, const uint8_t *data, size_t length, uint64_t position,
    struct fsimg_error *err)
{
	return device_write(journal->dev, data, length, position, err) ||
	    fail_within(err, "the undo journal");
}

/* A bad journal is no loss from the image, hence the code. */
static bool
damaged(const char *what, uint64_t position, struct fsimg_error *err)
{
	return fail(
	    err, FSIMG_INVALID, "the journal is damaged: %s at byte %" PRIu64, what, position);
}

static bool
get(struct undo_journal *journal, uint8_t *buffer, size_t length, uint64_t position,
    struct fsimg_error *err)
{
	if (!fits_within(position, length, journal->dev->size_bytes))
		return damaged("it is cut short", journal->dev->size_bytes, err);
	if (device_read(journal->dev, buffer, length, position, err))
		return true;
	err->code = FSIMG_IO;
	return fail_within(err, "the undo journal");
}

bool
undo_flush(struct undo_journal *journal, struct fsimg_error *err)
{
	return device_barrier(journal->dev, err) || fail_within(err, "the undo journal");
}

struct undo_journal *
undo_new(struct device *dev, uint64_t image_bytes, struct fsimg_range volume, int64_t time,
    struct fsimg_error *err)
{
	struct undo_journal *journal =
	    allocate(1, sizeof(*journal) + ZEROS_AT + MAX_STEP_BYTES, err);

	if (journal != NULL)
		*journal = (struct undo_journal){.dev = dev,
		    .version = FORMAT_VERSION,
		    .image_bytes = image_bytes,
		    .volume = volume,
		    .time = time,
		    .fingerprint_budget_bytes = SUPERBLOCK_AREA_BYTES,
		    .buffer = (uint8_t *)(journal + 1)};
	return journal;
}

void
undo_close(struct undo_journal *journal)
{
	free(journal);
}

uint64_t
undo_first_record(const struct undo_journal *journal)
{
	return FINGERPRINTS_AT + journal->fingerprints.count * FINGERPRINT_BYTES;
}

static bool
write_head(struct undo_journal *journal, struct fsimg_error *err)
{
	const struct fingerprints *fingerprints = &journal->fingerprints;
	uint8_t *head = journal->buffer;

	memset(head, 0, FINGERPRINTS_AT);
	for (size_t i = 0; i < fingerprints->count; i++) {
		uint8_t *raw = head + FINGERPRINTS_AT + i * FINGERPRINT_BYTES;

		put64(raw + FINGERPRINT_OFFSET, LITTLE, fingerprints->items[i].offset);
		put64(raw + FINGERPRINT_LENGTH, LITTLE, fingerprints->items[i].length);
		put32(raw + FINGERPRINT_DIGEST, LITTLE, fingerprints->items[i].digest);
	}
	memcpy(head, MAGIC, sizeof(MAGIC) - 1);
	put32(head + HEAD_VERSION, LITTLE, FORMAT_VERSION);
	put32(head + HEAD_FINGERPRINT_COUNT, LITTLE, fingerprints->count);
	put64(head + HEAD_IMAGE_BYTES, LITTLE, journal->image_bytes);
	put64(head + HEAD_VOLUME_OFFSET, LITTLE, journal->volume.offset);
	put64(head + HEAD_VOLUME_BYTES, LITTLE, journal->volume.length);
	put64(head + HEAD_TIME, LITTLE, (uint64_t)journal->time);
	put32(head + HEAD_FINGERPRINT_CRC, LITTLE,
	    checksum(head + FINGERPRINTS_AT, fingerprints->count * FINGERPRINT_BYTES));
	seal(head);
	journal->status.end = undo_first_record(journal);
	return put(journal, head, journal->status.end, 0, err);
}

/* The slots take turns, so that a torn write leaves the status before it. */
bool
undo_store_status(struct undo_journal *journal, struct fsimg_error *err)
{
	struct undo_status *status = &journal->status;
	uint8_t raw[SECTOR_BYTES] = {0};

	put64(raw + STATUS_SEQUENCE, LITTLE, ++status->sequence);
	put64(raw + STATUS_END, LITTLE, status->end);
	put64(raw + STATUS_TRANSACTIONS, LITTLE, status->transactions);
	put64(raw + STATUS_APPLIED, LITTLE, status->applied);
	put32(raw + STATUS_IN_DOUBT, LITTLE, status->in_doubt);
	seal(raw);
	return put(
	    journal, raw, sizeof(raw), (1 + status->sequence % STATUS_SLOTS) * SECTOR_BYTES, err);
}

/* Adds a step's old or new bytes to the record in the buffer, unless they are zeros. */
static bool
add_bytes(struct undo_journal *journal, struct device *image, const struct step *step,
    uint32_t zero_flag, size_t *used, struct fsimg_error *err)
{
	uint8_t *raw = journal->buffer;

	if (zero_flag == OLD_IS_ZERO ? !step_read_old(image, step, raw + *used, err)
				     : !step_read_new(step, raw + *used, err))
		return fail_within(err, "cannot save what the change would overwrite");
	if (all_zero(raw + *used, step->length))
		put32(raw + RECORD_FLAGS, LITTLE, get32(raw + RECORD_FLAGS, LITTLE) | zero_flag);
	else
		*used += step->length;
	return true;
}

static bool
write_record(struct undo_journal *journal, struct device *image, const struct step *step,
    uint64_t *position, struct fsimg_error *err)
{
	uint8_t *raw = journal->buffer;
	size_t used = RECORD_HEAD_BYTES;

	put32(raw + RECORD_FLAGS, LITTLE,
	    (*position == journal->status.end ? STARTS_TRANSACTION : 0) |
		(step->after_barrier ? AFTER_BARRIER : 0) | (step->is_mark ? IS_MARK : 0) |
		(step->is_size ? IS_SIZE : 0));
	put64(raw + RECORD_POSITION, LITTLE, *position);
	put64(raw + RECORD_OFFSET, LITTLE, step->offset);
	put32(raw + RECORD_LENGTH, LITTLE, step->length);
	if (!add_bytes(journal, image, step, OLD_IS_ZERO, &used, err) ||
	    !add_bytes(journal, image, step, NEW_IS_ZERO, &used, err))
		return false;
	put32(raw + RECORD_CRC, LITTLE, checksum(raw + RECORD_FLAGS, used - RECORD_FLAGS));
	*position += used;
	return put(journal, raw, used, *position - used, err);
}

/*
 * The records are durable before a status counts them, so a bad one is damage, never a torn tail.
 */
bool
undo_append(struct undo_journal *journal, struct device *image, const step_list *steps,
    struct fsimg_error *err)
{
	/* Undo has no rescue map, and must find the same fingerprints. */
	struct window volume =
	    window_onto(rescue_map_bypass(image), journal->volume.offset, journal->volume.length);
	struct undo_status *status = &journal->status;

	if (status->end == 0 &&
	    !(fingerprints_take(
		  &volume.dev, journal->fingerprint_budget_bytes, &journal->fingerprints, err) &&
		write_head(journal, err)))
		return false;

	uint64_t position = status->end;

	for (size_t i = 0; i < steps->count; i++) {
		if (!write_record(journal, image, &steps->items[i], &position, err))
			return false;
	}
	if (!undo_flush(journal, err))
		return false;
	journal->last_start = status->end;
	status->end = position;
	status->transactions++;
	status->in_doubt = true;
	if (undo_store_status(journal, err) && undo_flush(journal, err))
		return true;
	undo_drop_last(journal);
	return false;
}

void
undo_drop_last(struct undo_journal *journal)
{
	journal->status.end = journal->last_start;
	journal->status.transactions--;
	journal->status.in_doubt = false;
}

static bool
is_possible(const struct undo_journal *journal, const struct step *step, uint32_t flags)
{
	if (step->is_size)
		return step->length == SIZE_STEP_BYTES && !step->is_mark &&
		    (flags & STARTS_TRANSACTION) != 0;
	return step->length <= (step->is_mark ? MAX_MARK_BYTES : MAX_STEP_BYTES) &&
	    fits_within(step->offset, step->length,
		journal->version == FIRST_VERSION ? journal->volume.length : INT64_MAX);
}

bool
undo_read(struct undo_journal *journal, uint64_t position, struct undo_record *record,
    struct fsimg_error *err)
{
	uint8_t *raw = journal->buffer;

	if (!get(journal, raw, RECORD_HEAD_BYTES, position, err))
		return false;

	uint32_t flags = get32(raw + RECORD_FLAGS, LITTLE);
	struct step step = {.offset = get64(raw + RECORD_OFFSET, LITTLE),
	    .length = get32(raw + RECORD_LENGTH, LITTLE),
	    .after_barrier = (flags & AFTER_BARRIER) != 0,
	    .is_mark = (flags & IS_MARK) != 0,
	    .is_size = journal->version > FIRST_VERSION && (flags & IS_SIZE) != 0};
	size_t old_bytes = flags & OLD_IS_ZERO ? 0 : step.length,
	       new_bytes = flags & NEW_IS_ZERO ? 0 : step.length;

	if (get64(raw + RECORD_POSITION, LITTLE) != position || !is_possible(journal, &step, flags))
		return damaged("an impossible record", position, err);
	if (journal->version == FIRST_VERSION)
		step.offset += journal->volume.offset;
	*record = (struct undo_record){
	    .step = step,
	    .position = position,
	    .stored_bytes = RECORD_HEAD_BYTES + old_bytes + new_bytes,
	    .starts_transaction = (flags & STARTS_TRANSACTION) != 0,
	    .old = raw + (old_bytes == 0 ? ZEROS_AT : RECORD_HEAD_BYTES),
	    .new = raw + (new_bytes == 0 ? ZEROS_AT : RECORD_HEAD_BYTES + old_bytes),
	};
	if (!get(journal, raw + RECORD_HEAD_BYTES, old_bytes + new_bytes,
		position + RECORD_HEAD_BYTES, err))
		return false;
	return get32(raw + RECORD_CRC, LITTLE) ==
	    checksum(raw + RECORD_FLAGS, record->stored_bytes - RECORD_FLAGS) ||
	    damaged("a wrong checksum", position, err);
}

static bool
load_fingerprints(struct undo_journal *journal, size_t count, uint32_t crc, struct fsimg_error *err)
{
	if (count > MAX_FINGERPRINTS)
		return damaged("an impossible count", HEAD_FINGERPRINT_COUNT, err);
	if (!get(journal, journal->buffer, count * FINGERPRINT_BYTES, FINGERPRINTS_AT, err))
		return false;
	if (checksum(journal->buffer, count * FINGERPRINT_BYTES) != crc)
		return damaged("a wrong checksum", FINGERPRINTS_AT, err);
	for (size_t i = 0; i < count; i++) {
		const uint8_t *raw = journal->buffer + i * FINGERPRINT_BYTES;
		struct fingerprint fingerprint = {get64(raw + FINGERPRINT_OFFSET, LITTLE),
		    get64(raw + FINGERPRINT_LENGTH, LITTLE),
		    get32(raw + FINGERPRINT_DIGEST, LITTLE)};

		if (!fits_within(fingerprint.offset, fingerprint.length, journal->volume.length))
			return damaged("an impossible fingerprint",
			    FINGERPRINTS_AT + i * FINGERPRINT_BYTES, err);
		journal->fingerprints.items[journal->fingerprints.count++] = fingerprint;
	}
	return true;
}

static bool
load_head(struct undo_journal *journal, struct fsimg_error *err)
{
	uint8_t head[SECTOR_BYTES] = {0};

	if (!get(journal, head, min_u64(sizeof(head), journal->dev->size_bytes), 0, err))
		return false;
	if (memcmp(head, MAGIC, sizeof(MAGIC) - 1) != 0)
		return fail(err, FSIMG_NOT_FOUND, "this is not an undo journal");
	journal->version = get32(head + HEAD_VERSION, LITTLE);
	if (journal->version < FIRST_VERSION || journal->version > FORMAT_VERSION)
		return fail(err, FSIMG_UNSUPPORTED,
		    "the journal has version %" PRIu32 ", and this release reads versions %d to %d",
		    journal->version, FIRST_VERSION, FORMAT_VERSION);
	if (!is_sealed(head))
		return damaged("a wrong checksum", 0, err);
	journal->image_bytes = get64(head + HEAD_IMAGE_BYTES, LITTLE);
	journal->volume = (struct fsimg_range){
	    get64(head + HEAD_VOLUME_OFFSET, LITTLE), get64(head + HEAD_VOLUME_BYTES, LITTLE)};
	journal->time = (int64_t)get64(head + HEAD_TIME, LITTLE);
	if (!fits_within(journal->volume.offset, journal->volume.length, journal->image_bytes))
		return damaged("an impossible volume", HEAD_VOLUME_OFFSET, err);
	return load_fingerprints(journal, get32(head + HEAD_FINGERPRINT_COUNT, LITTLE),
	    get32(head + HEAD_FINGERPRINT_CRC, LITTLE), err);
}

/* Until a status has been stored whole, one slot is still zeros, and the image is untouched. */
static bool
load_status(struct undo_journal *journal, struct fsimg_error *err)
{
	struct undo_status *status = &journal->status;
	uint8_t slots[STATUS_SLOTS][SECTOR_BYTES];

	if (!get(journal, slots[0], sizeof(slots), SECTOR_BYTES, err))
		return false;
	for (size_t i = 0; i < STATUS_SLOTS; i++) {
		const uint8_t *raw = slots[i];

		if (is_sealed(raw) && get64(raw + STATUS_SEQUENCE, LITTLE) > status->sequence)
			*status = (struct undo_status){get64(raw + STATUS_SEQUENCE, LITTLE),
			    get64(raw + STATUS_END, LITTLE),
			    get64(raw + STATUS_TRANSACTIONS, LITTLE),
			    get64(raw + STATUS_APPLIED, LITTLE),
			    get32(raw + STATUS_IN_DOUBT, LITTLE) != 0};
	}
	if (status->sequence == 0 && !all_zero(slots[0], SECTOR_BYTES))
		return damaged("a wrong checksum", SECTOR_BYTES, err);
	return fits_within(status->applied, status->in_doubt, status->transactions) ||
	    damaged("an impossible status", SECTOR_BYTES, err);
}

struct undo_journal *
undo_load(struct device *dev, struct fsimg_error *err)
{
	struct undo_journal *journal = undo_new(dev, 0, (struct fsimg_range){0}, 0, err);

	if (journal != NULL && load_head(journal, err) && load_status(journal, err))
		return journal;
	undo_close(journal);
	return NULL;
}
