/* The findings of a repair, as a reader hears of them. */
#ifndef RECOVER_LOSSES_H
#define RECOVER_LOSSES_H

#include <fsimg/check.h>
#include <fsimg/file.h>

/* Start with all zeros but for `losses`. */
struct loss_report {
	const struct fsimg_losses *losses; /* NULL if a loss is to be a failure */
	struct fsimg_error failure;
	uint64_t faults; /* all findings but the notes */

	/* The latest loss waits, since the next finding may continue it. */
	const struct fsimg_problem_kind *kind;
	struct fsimg_loss loss;
	struct fsimg_error why;
	char *path;
};

/* Options for a check or a repair, which pass each finding that is a loss to the report. */
struct fsimg_check_options report_losses(struct loss_report *report);

/* Ends every report. Fails with the first loss that nobody was there to hear of. */
bool loss_report_close(struct loss_report *report, struct fsimg_error *err);

#endif
