#include "cli/change.h"
#include "edit/past.h"
#include "output/difference.h"
#include "output/report.h"

static const struct option_spec to_option = {.name = "to",
    .type = OPTION_TEXT,
    .value_name = "STATE",
    .help = "a serial, a date, or 'checkpoint'"};

static enum status
roll_back(struct change *change, const struct fsimg_past *past, struct fsimg_report *report)
{
	struct fsimg_error err;
	uint64_t serial;

	fsimg_report_begin(report, FSIMG_TABLE, "paths");

	bool ok = fsimg_rollback(change->handle, past, report_changed_path, report, &serial, &err);

	fsimg_report_end(report);
	if (!ok)
		return image_failure(&change->image, &err);
	fsimg_report_number(report, "to_serial", FSIMG_UNSIGNED, serial);

	enum status status = change_finish(change, report);

	if (status == STATUS_OK)
		fsimg_report_text(report, "outcome", change_outcome(change, "rolled back"));
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct fsimg_past past;
	struct fsimg_error err;
	struct change change;

	if (!given(inv, &to_option))
		return usage_error(inv->command, "give the state to go back to, with --to");
	if (!parse_past(option_text(inv, &to_option), &past, &err))
		return usage_error(inv->command, "%s", err.message);

	enum status status = change_prepare(&change, inv, KEEPS_JOURNAL);

	if (status == STATUS_OK)
		status = change_start(&change);
	if (status == STATUS_OK) {
		struct output *output = output_open(inv, TEXT_LINES);

		past.losses = &change.image.losses;
		status = roll_back(&change, &past, &output->report);
		output_close(output);
	}
	return change_close(&change, status);
}

const struct command rollback_command = {
    .name = "rollback",
    .group = GROUP_CHANGE,
    .usage = "IMAGE --to STATE",
    .summary = "make a past LFS state the present one",
    .details = "Appends a checkpoint, so the states in between remain. It refuses a state that\n"
	       "is not whole, and names what is missing. 'lfstool checkpoints' lists the states.",
    .example = "lfstool rollback disk.img --to 2024-03-30",
    .options = OPTIONS(&to_option, CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
