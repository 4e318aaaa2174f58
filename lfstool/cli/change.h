/*
 * The one way in which a command changes an image:
 *
 *	status = change_prepare(&change, inv, KEEPS_JOURNAL);   then set change.image.options
 *	status = change_start(&change);
 *	...work on change.handle, and report to `output`...
 *	status = change_finish(&change, &output->report);       only if the work is to stand
 *	return change_close(&change, status);
 */
#ifndef CLI_CHANGE_H
#define CLI_CHANGE_H

#include "cli/image.h"

#include <fsimg/change.h>
#include <fsimg/report.h>

extern const struct option_spec dry_run_option, copy_option, undo_option, no_undo_option,
    stats_option;

/* -n, -o COPY, --undo FILE, --no-undo and --stats, with the choice of volume. */
#define CHANGE_OPTIONS \
	&dry_run_option, &copy_option, &undo_option, &no_undo_option, OTHER_CHANGE_OPTIONS
#define OTHER_CHANGE_OPTIONS                                                               \
	&stats_option, &partition_option, &offset_option, &superblock_option, &os_option,  \
	    &rescue_map_option, &report_option, &container_option, &follow_backing_option, \
	    &threads_option

/* Whether the command leaves IMAGE.undo without being asked. */
enum journal_habit { KEEPS_JOURNAL, JOURNALS_ON_REQUEST };

struct change {
	struct image image; /* its volume is the change's, and is closed with it */
	struct fsimg_change_options options;
	struct fsimg_change *handle;
	bool wants_stats;
	bool finished;
};

enum status change_prepare(
    struct change *change, const struct invocation *inv, enum journal_habit habit);

/* Opens the image. From here on a signal stops the work between transactions. */
enum status change_start(struct change *change);

/*
 * Commits what is left, and says on standard error how to take it back. The figures of --stats go
 * into `report` as the record "stats", or with NULL, to standard output as text.
 */
enum status change_finish(struct change *change, const struct fsimg_report *report);

/* As image_failure, for work that commits in steps. */
enum status change_step_failure(struct change *change, const struct fsimg_error *err);

/* As image_close. Safe after a failed change_prepare or change_start. */
enum status change_close(struct change *change, enum status status);

/* For the key "outcome": `done`, unless nothing was written. */
const char *change_outcome(const struct change *change, const char *done);

void report_write_stats(const struct fsimg_report *report, const struct fsimg_write_stats *stats);

#endif
