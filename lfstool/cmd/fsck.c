#include "cli/change.h"
#include "cli/check.h"
#include "cli/former.h"
#include "output/advice.h"
#include "output/message.h"

static const struct option_spec preen_option = {.name = "preen",
    .letter = 'p',
    .help = "repair what a crash leaves, and stop at anything else"};
static const struct option_spec yes_option = {
    .name = "yes", .letter = 'y', .help = "repair everything"};
static const struct option_spec force_option = {
    .name = "force", .letter = 'f', .help = "no effect: a clean volume is always checked too"};
static const struct option_spec quiet_option = {
    .name = "quiet", .letter = 'q', .help = "say nothing about a clean volume"};
static const struct option_spec strict_option = {
    .name = "strict", .help = "exit 4, not 1, after a repair that lost content"};

static enum status
only_check(const struct invocation *inv)
{
	struct image image;
	struct problems problems;
	struct fsimg_error err;
	enum status status = check_open(&image, inv);

	if (status != STATUS_OK)
		return image_close(&image, status);
	problems_open(&problems, inv);
	problems.quiet = given(inv, &quiet_option);
	status = fsimg_check(image.volume, &problems.options, &err)
	    ? check_conclude(&image, &problems)
	    : image_failure(&image, &err);
	problems_close(&problems);
	return image_close(&image, status);
}

static enum status
refuse(struct change *change, const struct invocation *inv, struct problems *problems,
    const struct fsimg_error *err)
{
	if (!fsimg_is_loss(err))
		return image_failure(&change->image, err);
	change->image.volume = fsimg_change_volume(change->handle);
	if (given(inv, &preen_option))
		check_conclude(&change->image, problems);
	else
		problems_sum_up(problems, change->image.path, problems_state(problems));
	say("%s: nothing was written: %s", change->image.path, error_text(err).text);
	if (!given(inv, &preen_option))
		suggest_salvage(&change->image);
	return STATUS_DAMAGED;
}

static enum status
conclude(struct change *change, const struct invocation *inv, struct problems *problems)
{
	bool is_clean = problems_faults(problems) == 0, dry_run = change->options.dry_run;
	const char *copy_path = change->options.copy_path;

	/* The outcome comes first in the report, and is known only once the change is written. */
	change->wants_stats = false;

	enum status status = change_finish(change, NULL);

	if (status != STATUS_OK)
		return status;
	/* What is only a note may have been put right too. */
	is_clean &= dry_run || fsimg_change_info(change->handle)->commits == 0;
	problems_sum_up(problems, copy_path != NULL && !dry_run ? copy_path : change->image.path,
	    is_clean      ? "clean"
		: dry_run ? "repairable"
			  : "repaired");
	if (given(inv, &stats_option)) {
		struct output *output =
		    problems->json != NULL ? problems->json : text_output_open(TEXT_LINES);

		report_write_stats(&output->report, fsimg_change_info(change->handle)->stats);
		if (output != problems->json)
			output_close(output);
	}
	if (is_clean)
		return STATUS_OK;
	if (given(inv, &strict_option) && problems->lossy > 0)
		return STATUS_DAMAGED;
	return dry_run ? STATUS_DAMAGED : STATUS_CHANGED;
}

static enum status
repair(const struct invocation *inv)
{
	struct change change;
	struct problems problems;
	struct fsimg_error err;
	enum status status = change_prepare(&change, inv, KEEPS_JOURNAL);

	change.image.options.tolerant = true;
	if (status == STATUS_OK)
		status = change_start(&change);
	if (status != STATUS_OK)
		return change_close(&change, status);
	problems_open(&problems, inv);
	problems.quiet = given(inv, &quiet_option);
	if (fsimg_repair(change.handle, given(inv, &preen_option) ? FSIMG_UNCLEAN : FSIMG_DAMAGE,
		&problems.options, &err))
		status = conclude(&change, inv, &problems);
	else
		status = refuse(&change, inv, &problems, &err);
	problems_close(&problems);
	return change_close(&change, status);
}

static enum status
run(const struct invocation *inv)
{
	bool preen = given(inv, &preen_option), yes = given(inv, &yes_option);

	if (preen && yes)
		return usage_error(inv->command, "give -p or -y, not both");
	if (preen || yes || given(inv, &copy_option))
		return repair(inv);
	if (given(inv, &undo_option) || given(inv, &stats_option))
		return usage_error(inv->command, "nothing is written without -p or -y");
	return only_check(inv);
}

const struct command fsck_command = {
    .name = "fsck",
    .group = GROUP_CHANGE,
    .usage = "[-n|-p|-y] IMAGE",
    .summary = "check a volume, and with -p or -y repair it",
    .details = "Without -p, -y or -o it only checks. A repair is tried in memory first, and is\n"
	       "written only if it ends clean; add -n to see it and write nothing. It keeps\n"
	       "IMAGE.undo, with which 'lfstool undo' takes it back.",
    .example = "lfstool fsck -y disk.img",
    .options = OPTIONS(&preen_option, &yes_option, &force_option, &quiet_option, &strict_option,
	&former_option, &ifile_addr_option, &lost_found_option, CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
