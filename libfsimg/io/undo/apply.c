#include "io/undo/apply.h"

#include <string.h>

struct recovery {
	struct undo_journal *journal;
	VECTOR(uint64_t) positions; /* of each record */
	VECTOR(size_t) starts; /* each transaction's first record, and then the count of records */
	uint8_t *found;        /* a step's bytes as the image has them */
};

/* Does one step in a direction, given the bytes found in its place. */
typedef bool step_action(struct device *dev, const struct undo_record *record,
    enum direction direction, const uint8_t *found, struct fsimg_error *err);

static bool
recovery_open(struct recovery *recovery, struct undo_journal *journal, uint64_t position,
    struct fsimg_error *err)
{
	struct undo_record record;

	*recovery =
	    (struct recovery){.journal = journal, .found = allocate(1, MAX_STEP_BYTES, err)};
	if (recovery->found == NULL)
		return false;
	for (; position < journal->status.end; position += record.stored_bytes) {
		if (!undo_read(journal, position, &record, err) ||
		    (record.starts_transaction &&
			!vector_push(&recovery->starts, recovery->positions.count, err)) ||
		    !vector_push(&recovery->positions, position, err))
			return false;
	}
	return vector_push(&recovery->starts, recovery->positions.count, err);
}

static void
recovery_close(struct recovery *recovery)
{
	free(recovery->positions.items);
	free(recovery->starts.items);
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
	    "image (the volume differs within bytes %" PRIu64 "-%" PRIu64 "); nothing was written",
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

/* Backward, the barriers keep their places, so that superblocks go back before the log does. */
static bool
run_transaction(struct recovery *recovery, struct device *dev, uint64_t index,
    enum direction direction, step_action *act, struct fsimg_error *err)
{
	size_t first = recovery->starts.items[index],
	       count = recovery->starts.items[index + 1] - first;
	struct undo_record record;

	for (size_t i = 0; i < count; i++) {
		uint64_t position =
		    recovery->positions.items[first + (direction == FORWARD ? i : count - 1 - i)];

		if (!undo_read(recovery->journal, position, &record, err))
			return false;

		const struct step *step = &record.step;

		if ((step->after_barrier && direction == FORWARD && !device_barrier(dev, err)) ||
		    !device_read(dev, recovery->found, step->length, step->offset, err) ||
		    !act(dev, &record, direction, recovery->found, err) ||
		    (step->after_barrier && direction == BACKWARD && !device_barrier(dev, err)))
			return false;
	}
	return device_barrier(dev, err);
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
rehearse_all(struct recovery *recovery, struct device *volume, enum direction direction,
    struct fsimg_error *err)
{
	struct undo_status status = recovery->journal->status;

	for (uint64_t index; next_transaction(&status, direction, &index);
	     pass_transaction(&status, direction, index)) {
		if (!run_transaction(recovery, volume, index, direction,
			status.in_doubt ? rehearse_in_doubt : rehearse, err))
			return false;
	}
	return true;
}

/* Each byte under the marks of the transaction in doubt must be as one of them has it. */
static bool
verify_marks(struct recovery *recovery, struct device *volume, struct fsimg_error *err)
{
	const size_t *start = &recovery->starts.items[recovery->journal->status.applied];
	bool explained[MAX_MARK_BYTES] = {0};
	const uint8_t *found = recovery->found;
	struct undo_record record;
	struct step mark = {0};

	for (size_t i = start[0]; i < start[1]; i++) {
		if (!undo_read(recovery->journal, recovery->positions.items[i], &record, err))
			return false;
		if (!record.step.is_mark)
			continue;
		if (mark.is_mark &&
		    (record.step.offset != mark.offset || record.step.length != mark.length))
			return fail(
			    err, FSIMG_INVALID, "the journal is damaged: its marks disagree");
		mark = record.step;
		if (!device_read(volume, recovery->found, mark.length, mark.offset, err))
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

	if (recovery->starts.count - 1 != journal->status.transactions)
		return fail(err, FSIMG_INVALID,
		    "the journal is damaged: its records and its status disagree");

	struct window volume = window_onto(overlay, journal->volume.offset, journal->volume.length);
	const struct fingerprint *changed;

	if ((journal->status.in_doubt && !verify_marks(recovery, &volume.dev, err)) ||
	    !rehearse_all(recovery, &volume.dev, FORWARD, err))
		return false;
	overlay_clear(overlay);
	return rehearse_all(recovery, &volume.dev, BACKWARD, err) &&
	    fingerprints_compare(&volume.dev, &journal->fingerprints, &changed, err) &&
	    (changed == NULL ||
		has_changed(changed->offset, changed->offset + changed->length - 1, err));
}

static bool
store_durably(struct undo_journal *journal, struct fsimg_error *err)
{
	return undo_store_status(journal, err) && undo_flush(journal, err);
}

static bool
run_all(struct recovery *recovery, struct device *volume, enum direction direction,
    struct fsimg_error *err)
{
	struct undo_journal *journal = recovery->journal;
	struct undo_status *status = &journal->status;

	for (uint64_t index; next_transaction(status, direction, &index);
	     pass_transaction(status, direction, index)) {
		status->applied = index;
		status->in_doubt = true;
		if (!store_durably(journal, err) ||
		    !run_transaction(recovery, volume, index, direction, restore, err))
			return false;
	}
	return store_durably(journal, err);
}

/* Gives an overlay on which the change is undone. Close `recovery` even if this fails. */
static struct device *
open_verified(struct recovery *recovery, struct undo_journal *journal, struct device *image,
    struct fsimg_error *err)
{
	if (image->size_bytes != journal->image_bytes) {
		error_set(err, FSIMG_INVALID,
		    "the journal belongs to another image, of %" PRIu64
		    " bytes where this has %" PRIu64,
		    journal->image_bytes, image->size_bytes);
		return NULL;
	}

	struct device *overlay = overlay_open(image, err);

	if (overlay != NULL && recovery_open(recovery, journal, undo_first_record(journal), err) &&
	    verify(recovery, overlay, err))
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
	struct window volume = window_onto(image, journal->volume.offset, journal->volume.length);
	struct recovery recovery = {0};
	struct device *rehearsal = open_verified(&recovery, journal, image, err);
	bool ok = rehearsal != NULL;

	device_close(rehearsal);
	ok = ok && (dry_run || run_all(&recovery, &volume.dev, direction, err));
	recovery_close(&recovery);
	return ok;
}

bool
undo_retract(struct undo_journal *journal, struct device *volume, struct fsimg_error *err)
{
	struct recovery recovery;
	bool ok = recovery_open(&recovery, journal, journal->last_start, err) &&
	    run_transaction(&recovery, volume, 0, BACKWARD, restore, err);

	recovery_close(&recovery);
	if (!ok)
		return false;
	undo_drop_last(journal);
	return store_durably(journal, err);
}
