#include "cli/change.h"
#include "cli/xalloc.h"
#include "output/message.h"
#include "output/report.h"

#include <fsimg/trim.h>
#include <stdlib.h>
#include <sys/stat.h>

#define STAT_BLOCK_BYTES 512

/* 0 for anything but a regular file. */
static uint64_t
host_bytes(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISREG(st.st_mode)
	    ? (uint64_t)st.st_blocks * STAT_BLOCK_BYTES
	    : 0;
}

static void
warn_of_past(const struct change *change)
{
	const char *path = change->image.path;

	if (change->options.copy_path != NULL)
		say("%s: the copy %s have no deleted files and no past states", path,
		    change->options.dry_run ? "would" : "will");
	else
		say("%s: this %s deleted files and past states%s", path,
		    change->options.dry_run ? "would erase" : "erases",
		    change->options.journal_path != NULL
			? "; only the undo journal keeps them"
			: " for good; to keep any, use 'undelete' or '--at' first, or work on a "
			  "copy with -o");
}

/* Earlier ones are numbered from 1, and stay when the latest is undone. */
static void
warn_of_old_journals(const struct change *change)
{
	const char *path = change->image.path;
	bool goes_on = change->options.copy_path == NULL && change->options.journal_path == NULL;

	for (unsigned number = 0; goes_on; number++) {
		char *journal =
		    number == 0 ? xformat("%s.undo", path) : xformat("%s.undo.%u", path, number);

		if (host_bytes(journal) > 0)
			say("%s: %s may still hold removed data", path, journal);
		else
			goes_on = number == 0;
		free(journal);
	}
}

static const char *
outcome_of(const struct change *change)
{
	if (fsimg_change_info(change->handle)->commits == 0)
		return "nothing to erase";
	return change->options.dry_run ? "planned, and not written" : "trimmed";
}

static enum status
report_result(struct change *change, const struct invocation *inv,
    const struct fsimg_trim_result *result, uint64_t host_bytes_before)
{
	struct output *output = output_open(inv, TEXT_LINES);
	const struct fsimg_report *report = &output->report;
	const char *copy_path = change->options.copy_path;
	enum status status = change_finish(change, report);
	uint64_t host_bytes_after = host_bytes(copy_path != NULL ? copy_path : change->image.path);

	fsimg_report_number(report, "bytes_erased", FSIMG_BYTES, result->erased_bytes);
	fsimg_report_number(report, "bytes_moved", FSIMG_BYTES, result->moved_bytes);
	if (!change->options.dry_run && host_bytes_before > 0 && host_bytes_after > 0) {
		fsimg_report_number(report, "host_bytes_before", FSIMG_BYTES, host_bytes_before);
		fsimg_report_number(report, "host_bytes_after", FSIMG_BYTES, host_bytes_after);
	}
	if (status == STATUS_OK)
		fsimg_report_text(report, "outcome", outcome_of(change));
	output_close(output);
	return status;
}

static enum status
trim(struct change *change, const struct invocation *inv)
{
	uint64_t host_bytes_before = host_bytes(change->image.path);
	struct fsimg_error err;

	warn_of_past(change);

	struct fsimg_trim_result *result = fsimg_trim(change->handle, &err);

	if (result == NULL)
		return change_step_failure(change, &err);

	enum status status = report_result(change, inv, result, host_bytes_before);

	warn_of_old_journals(change);
	free(result);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct change change;
	enum status status = change_prepare(&change, inv, JOURNALS_ON_REQUEST);

	change.options.journal = FSIMG_JOURNAL_NONE;
	if (status == STATUS_OK)
		status = change_start(&change);
	if (status == STATUS_OK)
		status = trim(&change, inv);
	return change_close(&change, status);
}

const struct command trim_command = {
    .name = "trim",
    .group = GROUP_CHANGE,
    .usage = "IMAGE",
    .summary = "erase all that no file owns, and give the space to the host",
    .details = "Deleted files and past states are gone afterwards. It keeps no undo journal\n"
	       "without --undo, and needs none to survive a power cut. The volume must check\n"
	       "clean.",
    .example = "lfstool trim -o release.img work.img",
    .options = OPTIONS(CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
