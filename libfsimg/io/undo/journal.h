/* The undo journal, on a device of its own. lfstool-undo(5) describes the format. */
#ifndef IO_UNDO_JOURNAL_H
#define IO_UNDO_JOURNAL_H

#include "io/undo/fingerprint.h"
#include "io/undo/transaction.h"

/* How far the change has come. */
struct undo_status {
	uint64_t sequence;
	uint64_t end; /* of the last record */
	uint64_t transactions;
	uint64_t applied; /* this many are wholly on the image */
	bool in_doubt;    /* and the next may be partly there */
};

/* A step, with the bytes that it replaces and those that it writes. */
struct undo_record {
	struct step step;
	uint64_t position; /* in the journal */
	uint64_t stored_bytes;
	bool starts_transaction;
	const uint8_t *old, *new; /* good until the next record is read */
};

struct undo_journal {
	struct device *dev; /* stays the caller's */
	uint32_t version;
	uint64_t image_bytes;      /* before the change, as is the next */
	struct fsimg_range volume; /* the offsets of fingerprints count from its start */
	int64_t time;
	struct fingerprints fingerprints; /* of the volume before the change */
	uint64_t fingerprint_budget_bytes;
	struct undo_status status;
	uint64_t last_start; /* where the transaction last appended begins */
	uint8_t *buffer;
};

/* Nothing is written until the first transaction. */
struct undo_journal *undo_new(struct device *dev, uint64_t image_bytes, struct fsimg_range volume,
    int64_t time, struct fsimg_error *err);

/* Reads a journal's head and status. FSIMG_NOT_FOUND if `dev` does not begin as a journal does. */
struct undo_journal *undo_load(struct device *dev, struct fsimg_error *err);
void undo_close(struct undo_journal *journal);

/* Makes the steps durable, with their transaction in doubt. Then the image may be written. */
bool undo_append(struct undo_journal *journal, struct device *image, const step_list *steps,
    struct fsimg_error *err);

/* Takes the transaction last appended out of `journal->status`. The image must have none of it. */
void undo_drop_last(struct undo_journal *journal);

/*
 * Stores `journal->status`. It is durable after a barrier, which must come before the next store.
 */
bool undo_store_status(struct undo_journal *journal, struct fsimg_error *err);
bool undo_flush(struct undo_journal *journal, struct fsimg_error *err);

uint64_t undo_first_record(const struct undo_journal *journal);
bool undo_read(struct undo_journal *journal, uint64_t position, struct undo_record *record,
    struct fsimg_error *err);

static inline bool
undo_is_interrupted(const struct undo_journal *journal)
{
	const struct undo_status *status = &journal->status;

	return status->in_doubt || (status->applied > 0 && status->applied < status->transactions);
}

/* Whether the image has any of the change. */
static inline bool
undo_is_in_effect(const struct undo_journal *journal)
{
	return journal->status.in_doubt || journal->status.applied > 0;
}

#endif
