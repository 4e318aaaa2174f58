#include "io/undo/apply.h"

#include "codec/endian.h"

#include <string.h>

/* Where a transaction's writes begin, and the image's size before and after it. */
struct transaction {
	size_t first;
	uint64_t old_bytes, new_bytes;
};

struct recovery {
	struct undo_journal *journal;
	VECTOR(uint64_t) positions;              /* of each record that is a write */
	VECTOR(struct transaction) transactions; /* and one more, where the last one ends */
	uint8_t *found;                          /* a step's bytes as the image has them */
};

/* Does one step in a direction, given the bytes found in its place. */
typedef bool step_action(struct device *dev, const struct undo_record *record,
    enum direction direction, const uint8_t *found, struct fsimg_error *err);

static bool
add_transaction(struct recovery *recovery, const struct undo_record *record, uint64_t *size_bytes,
    struct fsimg_error *err)
{
	struct transaction transaction = {recovery->positions.count, *size_bytes, *size_bytes};

	if (record->step.is_size) {
		transaction.new_bytes = get64(record->new, LITTLE);
		if (get64(record->old, LITTLE) != *size_bytes || transaction.new_bytes > INT64_MAX)
			return fail(
			    err, FSIMG_INVALID, "the journal is damaged: its sizes disagree");
		*size_bytes = transaction.new_bytes;
	}
	return vector_push(&recovery->transactions, transaction, err);
}

/* From the transaction at `position`, before which the image had `size_bytes`. */
static bool
recovery_open(struct recovery *recovery, struct undo_journal *journal, uint64_t position,
    uint64_t size_bytes, struct fsimg_error *err)
{
	struct undo_record record;

	*recovery =
	    (struct recovery){.journal = journal, .found = allocate(1, MAX_STEP_BYTES, err)};
	if (recovery->found == NULL)
		return false;
	for (; position < journal->status.end; position += record.stored_bytes) {
		if (!undo_read(journal, position, &record, err) ||
		    (record.starts_transaction &&
			!add_transaction(recovery, &record, &size_bytes, err)) ||
		    (!record.step.is_size && !vector_push(&recovery->positions, position, err)))
			return false;
	}
	return add_transaction(recovery, &(struct undo_record){0}, &size_bytes, err);
}

static void
recovery_close(struct recovery *recovery)
{
	free(recovery->positions.items);
	free(recovery->transactions.items);
	free(recovery->found);
}

/* Bytes that are already right are not written again, so a hole stays one, even on a full disk. */
static bool
restore(struct device *dev, const struct undo_record *record, enum direction direction,
    const uint8_t *found, struct fsimg_error *err)
{
	const uint8_t *wanted = direction == FORWARD ? record->new : record->old;
	const struct step *step = &record->step;

	for (uint64_t at = 0, end; at < step->length; at = end) {
		bool same =
		    memcmp(found + at, wanted + at, min_u64(SECTOR_BYTES, step->length - at)) == 0;

		for (end = at; end < step->length;) {
			uint64_t here = min_u64(SECTOR_BYTES, step->length - end);

			if ((memcmp(found + end, wanted + end, here) == 0) != same)
				break;
			end += here;
		}
		if (!same && !device_write(dev, wanted + at, end - at, step->offset + at, err))
			return false;
	}
	return true;
}

static bool
has_changed(uint64_t first, uint64_t last, struct fsimg_error *err)
{
	return fail(err, FSIMG_INVALID,
	    "the image has changed since the journal was written, or the journal belongs to "
	    "another "
	    "image (it differs within bytes %" PRIu64 "-%" PRIu64 "); nothing was written",
	    first, last);
}

/* For a transaction that is wholly on one side. */
static bool
rehearse(struct device *dev, const struct undo_record *record, enum direction direction,
    const uint8_t *found, struct fsimg_error *err)
{
	const struct step *step = &record->step;

	if (memcmp(found, direction == FORWARD ? record->old : record->new, step->length) != 0)
		return has_changed(step->offset, step->offset + step->length - 1, err);
	return restore(dev, record, direction, found, err);
}

/* A torn write leaves each byte as it was, or as it was to be. verify_marks sees to the marks. */
static bool
rehearse_in_doubt(struct device *dev, const struct undo_record *record, enum direction direction,
    const uint8_t *found, struct fsimg_error *err)
{
	const struct step *step = &record->step;

	for (uint32_t i = 0; !step->is_mark && i < step->length; i++) {
		if (found[i] != record->old[i] && found[i] != record->new[i])
			return has_changed(step->offset, step->offset + step->length - 1, err);
	}
	return restore(dev, record, direction, found, err);
}

/*
 * Backward, the barriers keep their places, so that superblocks go back before the log does. What
 * lies past `end_bytes` is left alone.
 */
static bool
run_steps(struct recovery *recovery, struct device *dev, uint64_t index, enum direction direction,
    uint64_t end_bytes, step_action *act, struct fsimg_error *err)
{
	const struct transaction *transaction = &recovery->transactions.items[index];
	size_t first = transaction->first, count = transaction[1].first - first;
	struct undo_record record;
	struct step *step = &record.step;

	for (size_t i = 0; i < count; i++) {
		uint64_t position =
		    recovery->positions.items[first + (direction == FORWARD ? i : count - 1 - i)];

		if (!undo_read(recovery->journal, position, &record, err))
			return false;
		step->length = (uint32_t)min_u64(step->length, sub_capped(end_bytes, step->offset));
		if ((step->after_barrier && direction == FORWARD && !device_barrier(dev, err)) ||
		    (step->length > 0 &&
			!(device_read(dev, recovery->found, step->length, step->offset, err) &&
			    act(dev, &record, direction, recovery->found, err))) ||
		    (step->after_barrier && direction == BACKWARD && !device_barrier(dev, err)))
			return false;
	}
	return true;
}

static uint64_t
size_beyond(const struct recovery *recovery, uint64_t index, enum direction direction)
{
	const struct transaction *transaction = &recovery->transactions.items[index];

	return direction == FORWARD ? transaction->new_bytes : transaction->old_bytes;
}

static bool
run_transaction(struct recovery *recovery, struct device *image, uint64_t index,
    enum direction direction, struct fsimg_error *err)
{
	uint64_t size_bytes = size_beyond(recovery, index, direction);

	return transaction_begin(image, size_bytes, err) &&
	    run_steps(recovery, image, index, direction, size_bytes, restore, err) &&
	    transaction_end(image, size_bytes, err);
}

/* Nothing may be cut off that the journal does not know of. */
static bool
rehearse_transaction(struct recovery *recovery, struct device *overlay, uint64_t index,
    enum direction direction, step_action *act, struct fsimg_error *err)
{
	uint64_t size_bytes = size_beyond(recovery, index, direction), stray;
	uint64_t larger =
	    max_u64(size_beyond(recovery, index, BACKWARD), size_beyond(recovery, index, FORWARD));

	return transaction_begin(overlay, larger, err) &&
	    run_steps(recovery, overlay, index, direction, UINT64_MAX, act, err) &&
	    device_find_nonzero(overlay, size_bytes, larger, &stray, err) &&
	    (stray == larger || has_changed(stray, larger - 1, err)) &&
	    transaction_end(overlay, size_bytes, err);
}

/* The transaction that comes next in this direction; false if there is none. */
static bool
next_transaction(const struct undo_status *status, enum direction direction, uint64_t *index)
{
	*index = direction == FORWARD || status->in_doubt ? status->applied : status->applied - 1;
	return *index < status->transactions;
}

static void
pass_transaction(struct undo_status *status, enum direction direction, uint64_t index)
{
	status->applied = direction == FORWARD ? index + 1 : index;
	status->in_doubt = false;
}

static bool
rehearse_all(struct recovery *recovery, struct device *image, enum direction direction,
    struct fsimg_error *err)
{
	struct undo_status status = recovery->journal->status;

	for (uint64_t index; next_transaction(&status, direction, &index);
	     pass_transaction(&status, direction, index)) {
		if (!rehearse_transaction(recovery, image, index, direction,
			status.in_doubt ? rehearse_in_doubt : rehearse, err))
			return false;
	}
	return true;
}

/* Each byte under the marks of the transaction in doubt must be as one of them has it. */
static bool
verify_marks(struct recovery *recovery, struct device *image, struct fsimg_error *err)
{
	const struct transaction *start =
	    &recovery->transactions.items[recovery->journal->status.applied];
	bool explained[MAX_MARK_BYTES] = {0};
	const uint8_t *found = recovery->found;
	struct undo_record record;
	struct step mark = {0};

	for (size_t i = start[0].first; i < start[1].first; i++) {
		if (!undo_read(recovery->journal, recovery->positions.items[i], &record, err))
			return false;
		if (!record.step.is_mark)
			continue;
		if (mark.is_mark &&
		    (record.step.offset != mark.offset || record.step.length != mark.length))
			return fail(
			    err, FSIMG_INVALID, "the journal is damaged: its marks disagree");
		mark = record.step;
		if (!device_read(image, recovery->found, mark.length, mark.offset, err))
			return false;
		for (uint32_t at = 0; at < mark.length; at++)
			explained[at] |= found[at] == record.old[at] || found[at] == record.new[at];
	}
	return memchr(explained, false, mark.length) == NULL ||
	    has_changed(mark.offset, mark.offset + mark.length - 1, err);
}

/*
 * Goes to both ends on `overlay`, and leaves it undone. The volume must then be what the
 * fingerprints saw.
 */
static bool
verify(struct recovery *recovery, struct device *overlay, struct fsimg_error *err)
{
	struct undo_journal *journal = recovery->journal;
	struct window volume;
	const struct fingerprint *changed;

	if ((journal->status.in_doubt && !verify_marks(recovery, overlay, err)) ||
	    !rehearse_all(recovery, overlay, FORWARD, err))
		return false;
	overlay_clear(overlay);
	if (!rehearse_all(recovery, overlay, BACKWARD, err))
		return false;
	volume = window_onto(overlay, journal->volume.offset, journal->volume.length);
	return fingerprints_compare(&volume.dev, &journal->fingerprints, &changed, err) &&
	    (changed == NULL ||
		has_changed(volume.start + changed->offset,
		    volume.start + changed->offset + changed->length - 1, err));
}

static bool
store_durably(struct undo_journal *journal, struct fsimg_error *err)
{
	return undo_store_status(journal, err) && undo_flush(journal, err);
}

static bool
run_all(struct recovery *recovery, struct device *image, enum direction direction,
    struct fsimg_error *err)
{
	struct undo_journal *journal = recovery->journal;
	struct undo_status *status = &journal->status;

	for (uint64_t index; next_transaction(status, direction, &index);
	     pass_transaction(status, direction, index)) {
		status->applied = index;
		status->in_doubt = true;
		if (!store_durably(journal, err) ||
		    !run_transaction(recovery, image, index, direction, err))
			return false;
	}
	return store_durably(journal, err);
}

static bool
has_right_size(const struct recovery *recovery, const struct device *image, struct fsimg_error *err)
{
	const struct undo_status *status = &recovery->journal->status;

	if (recovery->transactions.count - 1 != status->transactions)
		return fail(err, FSIMG_INVALID,
		    "the journal is damaged: its records and its status disagree");

	const struct transaction *next = &recovery->transactions.items[status->applied];

	return image->size_bytes == next->old_bytes ||
	    (status->in_doubt && image->size_bytes == next->new_bytes) ||
	    fail(err, FSIMG_INVALID,
		"the journal belongs to another image, of %" PRIu64
		" bytes where this has %" PRIu64,
		next->old_bytes, image->size_bytes);
}

/* Gives an overlay on which the change is undone. Close `recovery` even if this fails. */
static struct device *
open_verified(struct recovery *recovery, struct undo_journal *journal, struct device *image,
    struct fsimg_error *err)
{
	struct device *overlay = overlay_open(image, err);

	if (overlay != NULL &&
	    recovery_open(
		recovery, journal, undo_first_record(journal), journal->image_bytes, err) &&
	    has_right_size(recovery, image, err) && verify(recovery, overlay, err))
		return overlay;
	device_close(overlay);
	return NULL;
}

struct device *
undo_view(struct undo_journal *journal, struct device *image, struct fsimg_error *err)
{
	struct recovery recovery = {0};
	struct device *before = open_verified(&recovery, journal, image, err);

	recovery_close(&recovery);
	return before;
}

bool
undo_apply(struct undo_journal *journal, struct device *image, enum direction direction,
    bool dry_run, struct fsimg_error *err)
{
	struct recovery recovery = {0};
	struct device *rehearsal = open_verified(&recovery, journal, image, err);
	bool ok = rehearsal != NULL;

	device_close(rehearsal);
	ok = ok && (dry_run || run_all(&recovery, image, direction, err));
	recovery_close(&recovery);
	return ok;
}

bool
undo_retract(struct undo_journal *journal, struct device *image, uint64_t size_bytes,
    struct fsimg_error *err)
{
	struct recovery recovery;
	bool ok = recovery_open(&recovery, journal, journal->last_start, size_bytes, err) &&
	    run_transaction(&recovery, image, 0, BACKWARD, err);

	recovery_close(&recovery);
	if (!ok)
		return false;
	undo_drop_last(journal);
	return store_durably(journal, err);
}
