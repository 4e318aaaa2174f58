#include "cli/change.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "output/report.h"

#include <fsimg/set.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct option_spec keep_checksums_option = {
    .name = "keep-checksums", .help = "leave the checksums as they are"};

struct word {
	const char *text; /* ends in '=' if it takes a number */
	enum fsimg_section section;
	bool on_lfs, on_ffs;
};

static const struct word words[] = {
    {"super", FSIMG_DUMP_SUPER, true, true},
    {"inode=", FSIMG_DUMP_INODE, true, true},
    {"group=", FSIMG_DUMP_REGION, false, true},
    {"journal", FSIMG_DUMP_JOURNAL, false, true},
    {"segment=", FSIMG_DUMP_REGION, true, false},
    {"partial=", FSIMG_DUMP_BLOCK, true, false},
    {"ifile", FSIMG_DUMP_IFILE, true, false},
};

static const struct word *
parse_section(const char *text, uint64_t *number)
{
	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
		size_t length = strlen(words[i].text);

		if (strncasecmp(text, words[i].text, length) == 0 &&
		    (text[length - 1] == '=' ? parse_number(text + length, number)
					     : text[length] == '\0'))
			return &words[i];
	}
	return NULL;
}

static const char *
outcome_of(const struct change *change)
{
	if (fsimg_change_info(change->handle)->commits == 0)
		return "nothing to do";
	return change->options.dry_run ? "planned, and not written" : "changed";
}

static enum status
set_fields(struct change *change, const struct invocation *inv, struct fsimg_set_options options)
{
	struct output *output = output_open(inv, TEXT_LINES);
	const struct fsimg_report *report = options.report = &output->report;
	struct fsimg_error err;

	fsimg_report_begin(report, FSIMG_TABLE, "fields");

	bool ok = fsimg_set(change->handle, &options, &err);

	fsimg_report_end(report);

	enum status status =
	    ok ? change_finish(change, report) : image_failure(&change->image, &err);

	if (status == STATUS_OK)
		fsimg_report_text(report, "outcome", outcome_of(change));
	output_close(output);
	return status;
}

static enum status
require_section(const struct change *change, const struct invocation *inv, const struct word *word)
{
	bool is_lfs = fsimg_is_lfs(fsimg_info(change->image.volume)->format);

	if (is_lfs ? word->on_lfs : word->on_ffs)
		return STATUS_OK;
	return usage_error(inv->command, "%s is %s", change->image.path,
	    is_lfs ? "an LFS volume: it has no groups or journal"
		   : "an FFS volume: it has no segments, partials or ifile");
}

static enum status
run(const struct invocation *inv)
{
	struct fsimg_set_options options = {.size = sizeof(options),
	    .keep_checksums = given(inv, &keep_checksums_option),
	    .parse_time = parse_date};
	const struct word *word = parse_section(inv->args[1], &options.number);
	struct change change;

	if (word == NULL)
		return usage_error(inv->command,
		    "'%s' is not a section; there are super, inode=N, group=N, journal, segment=N, "
		    "partial=ADDR and ifile",
		    inv->args[1]);

	const char **assignments = xcalloc(inv->arg_count, sizeof(*assignments));
	enum status status = change_prepare(&change, inv, KEEPS_JOURNAL);

	for (size_t i = 2; i < inv->arg_count; i++)
		assignments[i - 2] = inv->args[i];
	options.section = word->section;
	options.assignments = assignments;
	change.image.options.tolerant = true;
	if (status == STATUS_OK)
		status = change_start(&change);
	if (status == STATUS_OK)
		status = require_section(&change, inv, word);
	if (status == STATUS_OK)
		status = set_fields(&change, inv, options);
	free(assignments);
	return change_close(&change, status);
}

const struct command set_command = {
    .name = "set",
    .group = GROUP_CHANGE,
    .usage = "IMAGE SECTION FIELD=VALUE...",
    .summary = "change on-disk fields, by the names that dump shows",
    .details = "Writes what it is told, even on a damaged volume, and mends the checksums. It\n"
	       "always keeps an undo journal. Sections:\n"
	       "  super         the superblock; on LFS, both checkpoints\n"
	       "  inode=N       an inode; on LFS also ifile_entry.FIELD\n"
	       "  group=N       FFS: a cylinder group's header, and summary.FIELD\n"
	       "  journal       FFS: the header of the journal\n"
	       "  segment=N     LFS: a row of the segment table\n"
	       "  partial=ADDR  LFS: a summary, and finfos[I].FIELD\n"
	       "  ifile         LFS: the Ifile's inode, and cleaner_info.FIELD",
    .example = "lfstool set disk.img inode=12 nlink=1 'db[3]=0' flags=-schg",
    .options = OPTIONS(&keep_checksums_option, &dry_run_option, &copy_option, &undo_option,
	OTHER_CHANGE_OPTIONS, &json_option),
    .min_args = 3,
    .max_args = ANY_NUMBER,
    .run = run,
};
