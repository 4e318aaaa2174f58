#include "cli/change.h"
#include "cli/interrupt.h"
#include "cli/xalloc.h"
#include "output/message.h"
#include "output/report.h"

#include <fsimg/undo.h>

static const struct option_spec finish_option = {
    .name = "finish", .help = "complete an interrupted change instead"};

static const char *
outcome_of(const struct fsimg_undo_options *options, const struct fsimg_undo_result *result)
{
	if (options->finish && !result->was_interrupted)
		return "already complete";
	if (options->dry_run)
		return options->finish ? "can be finished" : "can be undone";
	return options->finish ? "finished" : "undone";
}

static void
show(const struct invocation *inv, const struct fsimg_undo_options *options,
    const struct fsimg_undo_result *result)
{
	struct output *output = output_open(inv, TEXT_LINES);
	const struct fsimg_report *report = &output->report;

	fsimg_report_text(report, "journal", result->journal_path);
	fsimg_report_number(report, "time", FSIMG_TIME, (uint64_t)result->time);
	fsimg_report_number(report, "transactions", FSIMG_UNSIGNED, result->transactions);
	fsimg_report_number(report, "interrupted", FSIMG_BOOL, result->was_interrupted);
	fsimg_report_text(report, "outcome", outcome_of(options, result));
	if (given(inv, &stats_option))
		report_write_stats(report, result->stats);
	output_close(output);
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	enum status status = image_prepare(&image, inv);
	struct fsimg_undo_options options = {
	    .size = sizeof(options),
	    .listener = image.options.listener,
	    .journal_path = inv->arg_count > 1 ? inv->args[1] : option_text(inv, &undo_option),
	    .finish = given(inv, &finish_option),
	    .dry_run = given(inv, &dry_run_option),
	    .copy_path = option_text(inv, &copy_option),
	    .follow_backing = image.options.follow_backing,
	    .threads = wanted_threads(),
	};
	struct fsimg_error err;

	if (status == STATUS_OK)
		status = container_choose(
		    inv, options.copy_path, &options.container, &options.stream_fd);
	if (status != STATUS_OK)
		return status;
	if (inv->arg_count > 1 && given(inv, &undo_option))
		return usage_error(inv->command, "name the journal once");
	if (!options.dry_run)
		interrupts_defer();

	struct fsimg_undo_result *result = fsimg_undo(image.path, &options, &err);

	if (result == NULL)
		return image_failure(&image, &err);
	if (interrupted())
		say("%s: the signal came too late to stop it: the change was %s", image.path,
		    options.finish ? "finished" : "undone");
	show(inv, &options, result);
	free(result);
	return STATUS_OK;
}

const struct command undo_command = {
    .name = "undo",
    .group = GROUP_CHANGE,
    .usage = "IMAGE [JOURNAL]",
    .summary = "take the last change back, byte for byte",
    .details = "Without JOURNAL it takes IMAGE.undo; run it again for the change before that.\n"
	       "It refuses if the image has changed since.",
    .example = "lfstool undo disk.img",
    .options = OPTIONS(&finish_option, &dry_run_option, &copy_option, &container_option,
	&follow_backing_option, &undo_option, &stats_option, &threads_option, &json_option),
    .min_args = 1,
    .max_args = 2,
    .run = run,
};
