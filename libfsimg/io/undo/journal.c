#include "io/undo/journal.h"

#include "codec/endian.h"

#include <zlib.h>

#define MAGIC "FSIMGUND"
#define FORMAT_VERSION 1
#define CRC_AT (SECTOR_BYTES - 4)
#define STATUS_SLOTS 2
#define WITNESSES_AT ((1 + STATUS_SLOTS) * SECTOR_BYTES)

enum {
	HEAD_VERSION = 8,
	HEAD_WITNESS_COUNT = 12,
	HEAD_IMAGE_BYTES = 16,
	HEAD_VOLUME_OFFSET = 24,
	HEAD_VOLUME_BYTES = 32,
	HEAD_TIME = 40,
	HEAD_WITNESS_CRC = 48
};
enum {
	STATUS_SEQUENCE = 0,
	STATUS_END = 8,
	STATUS_TRANSACTIONS = 16,
	STATUS_APPLIED = 24,
	STATUS_IN_DOUBT = 32
};
enum { WITNESS_OFFSET = 0, WITNESS_LENGTH = 8, WITNESS_DIGEST = 16, WITNESS_BYTES = 20 };
enum {
	RECORD_CRC = 0,
	RECORD_FLAGS = 4,
	RECORD_POSITION = 8,
	RECORD_OFFSET = 16,
	RECORD_LENGTH = 24,
	RECORD_HEAD_BYTES = 28
};
enum { STARTS_TRANSACTION = 0x1, AFTER_BARRIER = 0x2, OLD_IS_ZERO = 0x4, NEW_IS_ZERO = 0x8 };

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
put(struct journal *journal, const uint8_t *data, size_t length, uint64_t position,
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
get(struct journal *journal, uint8_t *buffer, size_t length, uint64_t position,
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
journal_flush(struct journal *journal, struct fsimg_error *err)
{
	return device_barrier(journal->dev, err) || fail_within(err, "the undo journal");
}

struct journal *
journal_new(struct device *dev, uint64_t image_bytes, struct fsimg_range volume, int64_t time,
    struct fsimg_error *err)
{
	struct journal *journal = allocate(1, sizeof(*journal) + ZEROS_AT + MAX_STEP_BYTES, err);

	if (journal != NULL)
		*journal = (struct journal){.dev = dev,
		    .image_bytes = image_bytes,
		    .volume = volume,
		    .time = time,
		    .witness_budget_bytes = SUPERBLOCK_AREA_BYTES,
		    .buffer = (uint8_t *)(journal + 1)};
	return journal;
}

void
journal_close(struct journal *journal)
{
	free(journal);
}

uint64_t
journal_first_record(const struct journal *journal)
{
	return WITNESSES_AT + journal->witnesses.count * WITNESS_BYTES;
}

static bool
write_head(struct journal *journal, struct fsimg_error *err)
{
	const struct witnesses *witnesses = &journal->witnesses;
	uint8_t *head = journal->buffer;

	memset(head, 0, WITNESSES_AT);
	for (size_t i = 0; i < witnesses->count; i++) {
		uint8_t *raw = head + WITNESSES_AT + i * WITNESS_BYTES;

		put64(raw + WITNESS_OFFSET, LITTLE, witnesses->items[i].offset);
		put64(raw + WITNESS_LENGTH, LITTLE, witnesses->items[i].length);
		put32(raw + WITNESS_DIGEST, LITTLE, witnesses->items[i].digest);
	}
	memcpy(head, MAGIC, sizeof(MAGIC) - 1);
	put32(head + HEAD_VERSION, LITTLE, FORMAT_VERSION);
	put32(head + HEAD_WITNESS_COUNT, LITTLE, witnesses->count);
	put64(head + HEAD_IMAGE_BYTES, LITTLE, journal->image_bytes);
	put64(head + HEAD_VOLUME_OFFSET, LITTLE, journal->volume.offset);
	put64(head + HEAD_VOLUME_BYTES, LITTLE, journal->volume.length);
	put64(head + HEAD_TIME, LITTLE, (uint64_t)journal->time);
	put32(head + HEAD_WITNESS_CRC, LITTLE,
	    checksum(head + WITNESSES_AT, witnesses->count * WITNESS_BYTES));
	seal(head);
	journal->status.end = journal_first_record(journal);
	return put(journal, head, journal->status.end, 0, err);
}

/* The slots take turns, so that a torn write leaves the status before it. */
bool
journal_store_status(struct journal *journal, struct fsimg_error *err)
{
	struct journal_status *status = &journal->status;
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

/* Adds a step's bytes, as `dev` has them, to the record in the buffer, unless they are zeros. */
static bool
add_bytes(struct journal *journal, struct device *dev, const struct step *step, uint32_t zero_flag,
    size_t *used, struct fsimg_error *err)
{
	uint8_t *raw = journal->buffer;

	if (!device_read(dev, raw + *used, step->length, step->offset, err))
		return fail_within(err, "cannot save what the change would overwrite");
	if (all_zero(raw + *used, step->length))
		put32(raw + RECORD_FLAGS, LITTLE, get32(raw + RECORD_FLAGS, LITTLE) | zero_flag);
	else
		*used += step->length;
	return true;
}

static bool
write_record(struct journal *journal, struct device *overlay, const struct step *step,
    uint64_t *position, struct fsimg_error *err)
{
	uint8_t *raw = journal->buffer;
	size_t used = RECORD_HEAD_BYTES;

	put32(raw + RECORD_FLAGS, LITTLE,
	    (*position == journal->status.end ? STARTS_TRANSACTION : 0) |
		(step->after_barrier ? AFTER_BARRIER : 0));
	put64(raw + RECORD_POSITION, LITTLE, *position);
	put64(raw + RECORD_OFFSET, LITTLE, step->offset);
	put32(raw + RECORD_LENGTH, LITTLE, step->length);
	if (!add_bytes(journal, overlay->below, step, OLD_IS_ZERO, &used, err) ||
	    !add_bytes(journal, overlay, step, NEW_IS_ZERO, &used, err))
		return false;
	put32(raw + RECORD_CRC, LITTLE, checksum(raw + RECORD_FLAGS, used - RECORD_FLAGS));
	*position += used;
	return put(journal, raw, used, *position - used, err);
}

/* The records are durable before a status counts them, so a bad one is damage, never a torn tail.
 */
bool
journal_append(struct journal *journal, struct device *overlay, const step_list *steps,
    struct fsimg_error *err)
{
	struct journal_status *status = &journal->status;

	if (status->end == 0 &&
	    !(witnesses_take(
		  overlay->below, journal->witness_budget_bytes, &journal->witnesses, err) &&
		write_head(journal, err)))
		return false;

	uint64_t position = status->end;

	for (size_t i = 0; i < steps->count; i++) {
		if (!write_record(journal, overlay, &steps->items[i], &position, err))
			return false;
	}
	if (!journal_flush(journal, err))
		return false;
	journal->last_start = status->end;
	status->end = position;
	status->transactions++;
	status->in_doubt = true;
	if (journal_store_status(journal, err) && journal_flush(journal, err))
		return true;
	journal_drop_last(journal);
	return false;
}

void
journal_drop_last(struct journal *journal)
{
	journal->status.end = journal->last_start;
	journal->status.transactions--;
	journal->status.in_doubt = false;
}

bool
journal_read(struct journal *journal, uint64_t position, struct journal_record *record,
    struct fsimg_error *err)
{
	uint8_t *raw = journal->buffer;

	if (!get(journal, raw, RECORD_HEAD_BYTES, position, err))
		return false;

	uint32_t flags = get32(raw + RECORD_FLAGS, LITTLE);
	struct step step = {get64(raw + RECORD_OFFSET, LITTLE), get32(raw + RECORD_LENGTH, LITTLE),
	    (flags & AFTER_BARRIER) != 0};
	size_t old_bytes = flags & OLD_IS_ZERO ? 0 : step.length,
	       new_bytes = flags & NEW_IS_ZERO ? 0 : step.length;

	if (get64(raw + RECORD_POSITION, LITTLE) != position || step.length > MAX_STEP_BYTES ||
	    !fits_within(step.offset, step.length, journal->volume.length))
		return damaged("an impossible record", position, err);
	*record = (struct journal_record){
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
load_witnesses(struct journal *journal, size_t count, uint32_t crc, struct fsimg_error *err)
{
	if (count > MAX_WITNESSES)
		return damaged("an impossible count", HEAD_WITNESS_COUNT, err);
	if (!get(journal, journal->buffer, count * WITNESS_BYTES, WITNESSES_AT, err))
		return false;
	if (checksum(journal->buffer, count * WITNESS_BYTES) != crc)
		return damaged("a wrong checksum", WITNESSES_AT, err);
	for (size_t i = 0; i < count; i++) {
		const uint8_t *raw = journal->buffer + i * WITNESS_BYTES;
		struct witness witness = {get64(raw + WITNESS_OFFSET, LITTLE),
		    get64(raw + WITNESS_LENGTH, LITTLE), get32(raw + WITNESS_DIGEST, LITTLE)};

		if (!fits_within(witness.offset, witness.length, journal->volume.length))
			return damaged(
			    "an impossible witness", WITNESSES_AT + i * WITNESS_BYTES, err);
		journal->witnesses.items[journal->witnesses.count++] = witness;
	}
	return true;
}

static bool
load_head(struct journal *journal, struct fsimg_error *err)
{
	uint8_t head[SECTOR_BYTES] = {0};

	if (!get(journal, head, min_u64(sizeof(head), journal->dev->size_bytes), 0, err))
		return false;
	if (memcmp(head, MAGIC, sizeof(MAGIC) - 1) != 0)
		return fail(err, FSIMG_NOT_FOUND, "this is not an undo journal");
	if (get32(head + HEAD_VERSION, LITTLE) != FORMAT_VERSION)
		return fail(err, FSIMG_UNSUPPORTED,
		    "the journal has version %" PRIu32 ", and this release reads version %d",
		    get32(head + HEAD_VERSION, LITTLE), FORMAT_VERSION);
	if (!is_sealed(head))
		return damaged("a wrong checksum", 0, err);
	journal->image_bytes = get64(head + HEAD_IMAGE_BYTES, LITTLE);
	journal->volume = (struct fsimg_range){
	    get64(head + HEAD_VOLUME_OFFSET, LITTLE), get64(head + HEAD_VOLUME_BYTES, LITTLE)};
	journal->time = (int64_t)get64(head + HEAD_TIME, LITTLE);
	if (!fits_within(journal->volume.offset, journal->volume.length, journal->image_bytes))
		return damaged("an impossible volume", HEAD_VOLUME_OFFSET, err);
	return load_witnesses(journal, get32(head + HEAD_WITNESS_COUNT, LITTLE),
	    get32(head + HEAD_WITNESS_CRC, LITTLE), err);
}

/* Until a status has been stored whole, one slot is still zeros, and the image is untouched. */
static bool
load_status(struct journal *journal, struct fsimg_error *err)
{
	struct journal_status *status = &journal->status;
	uint8_t slots[STATUS_SLOTS][SECTOR_BYTES];

	if (!get(journal, slots[0], sizeof(slots), SECTOR_BYTES, err))
		return false;
	for (size_t i = 0; i < STATUS_SLOTS; i++) {
		const uint8_t *raw = slots[i];

		if (is_sealed(raw) && get64(raw + STATUS_SEQUENCE, LITTLE) > status->sequence)
			*status = (struct journal_status){get64(raw + STATUS_SEQUENCE, LITTLE),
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

struct journal *
journal_load(struct device *dev, struct fsimg_error *err)
{
	struct journal *journal = journal_new(dev, 0, (struct fsimg_range){0}, 0, err);

	if (journal != NULL && load_head(journal, err) && load_status(journal, err))
		return journal;
	journal_close(journal);
	return NULL;
}
