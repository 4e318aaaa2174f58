#include "cli/image.h"
#include "output/report.h"

#include <fsimg/history.h>

static bool
show(void *context, const struct fsimg_checkpoint *checkpoint, struct fsimg_error *err)
{
	const struct fsimg_report *report = lazy_table_rows(context);

	(void)err;
	fsimg_report_begin(report, FSIMG_RECORD, "checkpoint");
	fsimg_report_number(report, "serial", FSIMG_UNSIGNED, checkpoint->serial);
	fsimg_report_number(report, "time", FSIMG_TIME, (uint64_t)checkpoint->time);
	fsimg_report_text(report, "survival", fsimg_survival_name(checkpoint->survival));
	fsimg_report_number(report, "files", FSIMG_UNSIGNED, checkpoint->files);
	fsimg_report_number(report, "whole_files", FSIMG_UNSIGNED, checkpoint->whole_files);
	fsimg_report_number(report, "surviving", FSIMG_BYTES, checkpoint->surviving_bytes);
	if (checkpoint->snapshot != NULL)
		fsimg_report_text(report, "snapshot", checkpoint->snapshot);
	fsimg_report_end(report);
	return true;
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	struct fsimg_error err;
	enum status status = image_open_given(&image, inv);

	if (status != STATUS_OK)
		return image_close(&image, status);

	struct lazy_table table = {.inv = inv, .name = "checkpoints"};
	bool ok = fsimg_checkpoints(image.volume, show, &table, &err);

	lazy_table_close(&table, ok);
	return image_close(&image, ok ? STATUS_OK : image_failure(&image, &err));
}

const struct command checkpoints_command = {
    .name = "checkpoints",
    .group = GROUP_RECOVER,
    .usage = "IMAGE",
    .summary = "list the past states in an LFS log or in FFS snapshots",
    .details = "Shows how much of each has not been overwritten. Give a serial, or the path of a\n"
	       "snapshot, to the --at option of any reading command to go back to it.",
    .example = "lfstool checkpoints disk.img",
    .options = OPTIONS(READING_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
