#include "cli/change.h"

#include "cli/advice.h"
#include "cli/interrupt.h"
#include "cli/volumes.h"
#include "output/message.h"
#include "output/report.h"

#include <stdlib.h>
#include <sys/stat.h>

const struct option_spec dry_run_option = {
    .name = "dry-run", .letter = 'n', .help = "show the plan, and write nothing"};
const struct option_spec copy_option = {.name = "output",
    .letter = 'o',
    .type = OPTION_TEXT,
    .value_name = "COPY",
    .help = "change a new copy, and leave the image alone"};
const struct option_spec undo_option = {.name = "undo",
    .type = OPTION_TEXT,
    .value_name = "FILE",
    .help = "keep the undo journal in this file"};
const struct option_spec no_undo_option = {.name = "no-undo", .help = "keep no undo journal"};
const struct option_spec stats_option = {
    .name = "stats", .help = "count the device's writes, bytes, seeks and flushes"};

/* A journal for the duration costs the user nothing, so --no-undo drops it only on a device. */
static enum fsimg_journal_policy
policy_of(const struct invocation *inv, enum journal_habit habit)
{
	struct stat st;

	if (!given(inv, &no_undo_option))
		return habit == KEEPS_JOURNAL ? FSIMG_JOURNAL_KEEP : FSIMG_JOURNAL_IF_NEEDED;
	if (habit == JOURNALS_ON_REQUEST && stat(inv->args[0], &st) == 0 && S_ISREG(st.st_mode))
		return FSIMG_JOURNAL_IF_NEEDED;
	return FSIMG_JOURNAL_NONE;
}

enum status
change_prepare(struct change *change, const struct invocation *inv, enum journal_habit habit)
{
	interrupts_before_change();
	*change = (struct change){.wants_stats = given(inv, &stats_option)};
	change->options = (struct fsimg_change_options){
	    .size = sizeof(change->options),
	    .dry_run = given(inv, &dry_run_option),
	    .copy_path = option_text(inv, &copy_option),
	    .journal = policy_of(inv, habit),
	    .journal_path = option_text(inv, &undo_option),
	    .threads = wanted_threads(),
	};
	if (*volume_prefix() != '\0')
		return usage_error(
		    inv->command, "volumes are changed one at a time: name a partition");
	if (given(inv, &undo_option) && given(inv, &no_undo_option))
		return usage_error(inv->command, "give --undo or --no-undo, not both");
	if ((change->options.copy_path != NULL && *change->options.copy_path == '\0') ||
	    (change->options.journal_path != NULL && *change->options.journal_path == '\0'))
		return usage_error(inv->command, "a file name cannot be empty");

	enum status status = container_choose(
	    inv, change->options.copy_path, &change->options.container, &change->options.stream_fd);

	return status == STATUS_OK ? image_prepare(&change->image, inv) : status;
}

/* If the program ends for lack of memory, no unused journal or unfinished copy is left behind. */
static _Thread_local struct fsimg_change *unclosed;

static void
close_unclosed(void)
{
	fsimg_change_close(unclosed);
}

enum status
change_start(struct change *change)
{
	struct fsimg_error err;

	change->handle =
	    fsimg_change_open(change->image.path, &change->image.options, &change->options, &err);
	if (change->handle == NULL)
		return image_failure(&change->image, &err);
	unclosed = change->handle;
	atexit(close_unclosed);
	change->image.volume = fsimg_change_volume(change->handle);
	if (!change->options.dry_run)
		interrupts_defer();
	return STATUS_OK;
}

void
report_write_stats(const struct fsimg_report *report, const struct fsimg_write_stats *stats)
{
	fsimg_report_begin(report, FSIMG_RECORD, "stats");
	fsimg_report_number(report, "writes", FSIMG_UNSIGNED, stats->writes);
	fsimg_report_number(report, "bytes", FSIMG_UNSIGNED, stats->bytes);
	fsimg_report_number(report, "seeks", FSIMG_UNSIGNED, stats->seeks);
	fsimg_report_number(report, "flushes", FSIMG_UNSIGNED, stats->flushes);
	fsimg_report_end(report);
}

static void
show_stats(const struct change *change, const struct fsimg_report *report)
{
	struct output *text = report == NULL ? text_output_open(TEXT_LINES) : NULL;

	report_write_stats(
	    text == NULL ? report : &text->report, fsimg_change_info(change->handle)->stats);
	if (text != NULL)
		output_close(text);
}

static void
say_how_to_undo(const struct change *change, const char *image_path)
{
	const char *journal_path = fsimg_change_info(change->handle)->journal_path;

	if (journal_path == NULL)
		return;

	bool is_named = change->options.journal_path != NULL;
	char *image = shell_word(image_path), *journal = shell_word(journal_path);

	say("%s: to take this back: lfstool undo %s%s%s", image_path, image, is_named ? " " : "",
	    is_named ? journal : "");
	free(image);
	free(journal);
}

static bool
has_touched_image(const struct change *change)
{
	return !change->options.dry_run && change->options.copy_path == NULL &&
	    fsimg_change_info(change->handle)->commits > 0;
}

enum status
change_step_failure(struct change *change, const struct fsimg_error *err)
{
	enum status status = image_failure(&change->image, err);

	if (has_touched_image(change))
		say("%s: the steps so far stand%s", change->image.path,
		    status == STATUS_DAMAGED ? "" : "; the same command goes on from there");
	return status;
}

/* Once the image has been touched, there is no use in stopping this close to the end. */
enum status
change_finish(struct change *change, const struct fsimg_report *report)
{
	const char *copy_path = change->options.copy_path;
	struct fsimg_error err;

	if (interrupted() && !has_touched_image(change)) {
		say("%s: interrupted", change->image.path);
		return STATUS_INTERRUPTED;
	}
	if (!fsimg_change_finish(change->handle, &err)) {
		image_failure(&change->image, &err);
		return err.code == FSIMG_INTERRUPTED ? STATUS_INTERRUPTED : STATUS_FAILED;
	}
	change->finished = true;
	if (change->wants_stats)
		show_stats(change, report);
	if (copy_path != NULL)
		say_how_to_undo(change, copy_path);
	return STATUS_OK;
}

const char *
change_outcome(const struct change *change, const char *done)
{
	if (fsimg_change_info(change->handle)->commits == 0)
		return "nothing to do";
	return change->options.dry_run ? "planned, and not written" : done;
}

/* After a failed write, the error has said what became of the image. */
static void
say_what_a_signal_left(const struct change *change, enum status status)
{
	if (change->finished)
		say("%s: the signal came too late to stop it: %s", change->image.path,
		    fsimg_change_info(change->handle)->commits > 0 ? "the change was made"
								   : "there was nothing to change");
	else if (status == STATUS_INTERRUPTED)
		say("%s: %s", change->image.path,
		    has_touched_image(change) ? "part of the change was made"
					      : "nothing was changed");
}

/* Even a change that failed may have committed some of its work. */
enum status
change_close(struct change *change, enum status status)
{
	if (change->handle != NULL && interrupted())
		say_what_a_signal_left(change, status);
	if (change->handle != NULL && change->options.copy_path == NULL)
		say_how_to_undo(change, change->image.path);
	fsimg_change_close(change->handle);
	unclosed = change->handle = NULL;
	change->image.volume = NULL;
	return image_close(&change->image, status);
}
