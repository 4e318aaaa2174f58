/*
 * Moving an image through its undo journal, in either direction. Each move can itself be cut off.
 */
#ifndef IO_UNDO_APPLY_H
#define IO_UNDO_APPLY_H

#include "io/undo/journal.h"

enum direction { BACKWARD, FORWARD };

/*
 * Tests the whole journal, and that the image is as the journal says it should be. Then, unless it
 * is a dry run, undoes the change or completes it.
 */
bool undo_apply(struct undo_journal *journal, struct device *image, enum direction direction,
    bool dry_run, struct fsimg_error *err);

/* After the same tests: an overlay that shows the image as it was before the change. */
struct device *undo_view(
    struct undo_journal *journal, struct device *image, struct fsimg_error *err);

/*
 * After a failed write: takes back the transaction just appended, before which the image had
 * `size_bytes`, and forgets it.
 */
bool undo_retract(struct undo_journal *journal, struct device *image, uint64_t size_bytes,
    struct fsimg_error *err);

#endif
