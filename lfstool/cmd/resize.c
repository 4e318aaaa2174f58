#include "cli/change.h"
#include "common/values.h"
#include "output/report.h"

#include <fsimg/resize.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPACES " \t\r\n"

static bool
is_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	return strncasecmp(text, word, length) == 0 &&
	    text[length + strspn(text + length, SPACES)] == '\0';
}

static bool
parse_goal(const char *text, struct fsimg_resize_options *options)
{
	text += strspn(text, SPACES);
	if (is_word(text, "min"))
		options->goal = FSIMG_RESIZE_LEAST;
	else if (is_word(text, "max"))
		options->goal = FSIMG_RESIZE_FILL;
	else if (*text == '+')
		options->goal = FSIMG_RESIZE_BY;
	return options->goal == FSIMG_RESIZE_LEAST || options->goal == FSIMG_RESIZE_FILL ||
	    parse_size(text + (*text == '+'), &options->bytes);
}

static void
report_sizes(const struct fsimg_report *report, const char *name, const struct fsimg_sizes *sizes)
{
	fsimg_report_begin(report, FSIMG_RECORD, name);
	fsimg_report_number(report, "size", FSIMG_BYTES, sizes->volume_bytes);
	if (sizes->partition_bytes != 0)
		fsimg_report_number(report, "partition_size", FSIMG_BYTES, sizes->partition_bytes);
	fsimg_report_number(report, "image_size", FSIMG_BYTES, sizes->image_bytes);
	fsimg_report_end(report);
}

static const char *
outcome_of(const struct change *change, const struct fsimg_resize_result *result)
{
	const struct fsimg_sizes *before = result->before, *after = result->after;

	if (memcmp(before, after, sizeof(*before)) == 0)
		return "nothing to do";
	if (change->options.dry_run)
		return "planned, and not written";
	if (after->volume_bytes > before->volume_bytes)
		return "grown";
	return after->image_bytes > before->image_bytes ||
		after->partition_bytes > before->partition_bytes
	    ? "room added, but too little for the volume to use"
	    : "shrunk";
}

static void
report_renumbered(void *context, const char *path, uint64_t old_ino, uint64_t new_ino)
{
	const struct fsimg_report *report = lazy_table_rows(context);

	fsimg_report_begin(report, FSIMG_RECORD, "file");
	fsimg_report_number(report, "old_inode", FSIMG_UNSIGNED, old_ino);
	fsimg_report_number(report, "inode", FSIMG_UNSIGNED, new_ino);
	fsimg_report_text(report, "path", path);
	fsimg_report_end(report);
}

static enum status
report_result(
    struct change *change, struct lazy_table *renumbered, const struct fsimg_resize_result *result)
{
	const struct fsimg_report *report = lazy_table_rows(renumbered);

	fsimg_report_end(report);
	report_sizes(report, "before", result->before);
	report_sizes(report, "after", result->after);
	fsimg_report_number(report, "least_size", FSIMG_BYTES, result->least_bytes);
	fsimg_report_number(report, "bytes_moved", FSIMG_BYTES, result->moved_bytes);

	enum status status = change_finish(change, report);

	if (status == STATUS_OK)
		fsimg_report_text(report, "outcome", outcome_of(change, result));
	return status;
}

static enum status
resize(struct change *change, const struct invocation *inv, struct fsimg_resize_options *options)
{
	struct lazy_table renumbered = {inv, "renumbered", NULL};
	struct fsimg_error err;

	options->renumbered = report_renumbered;
	options->context = &renumbered;

	struct fsimg_resize_result *result = fsimg_resize(change->handle, options, &err);
	enum status status = result != NULL ? report_result(change, &renumbered, result)
					    : change_step_failure(change, &err);

	lazy_table_close(&renumbered, false);
	free(result);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct fsimg_resize_options options = {.size = sizeof(options)};
	struct change change;

	if (!parse_goal(inv->args[1], &options))
		return usage_error(inv->command,
		    "'%s' is no size: give one such as 2G or +512M, or 'min' or 'max'",
		    inv->args[1]);

	enum status status = change_prepare(&change, inv, KEEPS_JOURNAL);

	if (status == STATUS_OK)
		status = change_start(&change);
	if (status == STATUS_OK)
		status = resize(&change, inv, &options);
	return change_close(&change, status);
}

const struct command resize_command = {
    .name = "resize",
    .group = GROUP_CHANGE,
    .usage = "IMAGE SIZE|+SIZE|min|max",
    .summary = "grow or shrink a volume in place",
    .details = "The partition and the image's end move with a volume that is last on the disk.\n"
	       "'min' is the least size that a kernel can still write to, and 'max' fills the\n"
	       "partition. Growing keeps every inode number.",
    .example = "lfstool resize disk.img +2G",
    .options = OPTIONS(CHANGE_OPTIONS, &json_option),
    .min_args = 2,
    .max_args = 2,
    .run = run,
};
