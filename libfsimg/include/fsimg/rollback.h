/*
 * Bringing back a past state of an LFS volume, or one path of it. Both fail with FSIMG_UNSUPPORTED
 * on FFS, and with FSIMG_DAMAGED if some of what they would bring back is lost or suspect.
 */
#ifndef FSIMG_ROLLBACK_H
#define FSIMG_ROLLBACK_H

#include <fsimg/edit.h>
#include <fsimg/history.h>

struct fsimg_past {
	size_t size; /* sizeof(struct fsimg_past) */

	/*
	 * As in struct fsimg_open_options, but no older state stands in for one that may be gone.
	 */
	enum fsimg_state state;
	uint64_t serial;
	int64_t time;

	const struct fsimg_losses *losses; /* hears of all that is missing; may be NULL */
};

/*
 * Appends a checkpoint that holds the files of that state, under their old inode numbers. No data
 * is copied, and the states in between stay in the log. Gives the serial of the state that it
 * found, and shows `visit`, unless that is NULL, how the tree changes.
 *
 * What came before is committed first. The rollback itself is not.
 */
FSIMG_API bool fsimg_rollback(struct fsimg_change *change, const struct fsimg_past *past,
    fsimg_difference_visitor *visit, void *context, uint64_t *serial, struct fsimg_error *err);

/*
 * Makes a path, with all beneath it, what it was in that state, by copying what differs. Missing
 * parents come back too. Cleaning could overwrite the state, so a transaction with this call fails
 * with FSIMG_NO_SPACE where another would clean.
 */
FSIMG_API bool fsimg_edit_restore(struct fsimg_editor *editor, const struct fsimg_past *past,
    const char *path, struct fsimg_error *err);

#endif
