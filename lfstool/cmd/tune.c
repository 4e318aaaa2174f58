#include "cli/change.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "mkimage/boot_code.h"
#include "output/format.h"
#include "output/report.h"

#include <fsimg/tune.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SETTINGS 32
#define ID_DIGITS 16

/* Each list of choices is in the order of its enum, which starts with the value that keeps. */
/* clang-format off */
static const struct option_spec
    name_option = {"volume-name", 0, OPTION_TEXT, "NAME", "the volume's name; '' for none", NULL},
    id_option = {"id", 0, OPTION_TEXT, "HEX|random", "the volume's id: 16 digits", NULL},
    minfree_option = {"minfree", 0, OPTION_TEXT, "PERCENT", "room that only root may use", NULL},
    soft_option = {"soft-updates", 0, OPTION_CHOICE, "on|off", "for FreeBSD",
	CHOICES("off", "on")},
    journal_option = {"journal", 0, OPTION_CHOICE, "on|off", "WAPBL, or FreeBSD's journal",
	CHOICES("off", "on")},
    journal_size_option = {"journal-size", 0, OPTION_SIZE, "SIZE", "switches it on too", NULL},
    acls_option = {"acls", 0, OPTION_CHOICE, "posix|nfs4|off", "the ACLs that a kernel heeds",
	CHOICES("off", "posix", "nfs4")},
    type_option = {"type", 't', OPTION_CHOICE, "ufs2|ufs2ea", "ufs2ea has attributes on NetBSD",
	CHOICES("ufs2", "ufs2ea")},
    bootstrap_option = {"bootstrap", 0, OPTION_TEXT, "FILE", "code for the boot area", NULL},
    no_bootstrap_option = {"no-bootstrap", 0, OPTION_FLAG, NULL, "clear the boot area", NULL},
    optimization_option = {"optimization", 0, OPTION_CHOICE, "time|space",
	"what the kernel should save", CHOICES("time", "space")},
    file_size_option = {"avgfilesize", 0, OPTION_SIZE, "SIZE", "of an average file", NULL},
    files_option = {"avgfpdir", 0, OPTION_NUMBER, "COUNT", "files in an average directory", NULL},
    blocks_option = {"maxbpg", 0, OPTION_NUMBER, "COUNT", "blocks of a file in one group", NULL},
    force_option = {"force", 0, OPTION_FLAG, NULL, "switch off ACLs that files have", NULL};
/* clang-format on */

#define SETTING_OPTIONS                                                                   \
	&name_option, &id_option, &minfree_option, &soft_option, &journal_option,         \
	    &journal_size_option, &acls_option, &type_option, &bootstrap_option,          \
	    &no_bootstrap_option, &optimization_option, &file_size_option, &files_option, \
	    &blocks_option

static bool
gives_any(const struct invocation *inv, const struct option_spec *const *specs)
{
	while (*specs != NULL && !given(inv, *specs))
		specs++;
	return *specs != NULL;
}

static unsigned
chosen(const struct invocation *inv, const struct option_spec *spec)
{
	return given(inv, spec) ? (unsigned)option_number(inv, spec, 0) + 1 : 0;
}

static bool
parse_id(const char *text, uint64_t *id)
{
	if (strcmp(text, "random") == 0)
		return true;
	text += strncmp(text, "0x", 2) == 0 ? 2 : 0;
	*id = strtoull(text, NULL, 16);
	return strspn(text, "0123456789abcdefABCDEF") == ID_DIGITS && text[ID_DIGITS] == '\0' &&
	    *id != 0;
}

static enum status
read_tuning(const struct invocation *inv, struct fsimg_tuning *tuning)
{
	*tuning = (struct fsimg_tuning){.size = sizeof(*tuning),
	    .name = option_text(inv, &name_option),
	    .has_id = given(inv, &id_option),
	    .has_minfree = given(inv, &minfree_option),
	    .optimization = chosen(inv, &optimization_option),
	    .average_file_bytes = option_number(inv, &file_size_option, 0),
	    .files_per_directory = option_number(inv, &files_option, 0),
	    .file_blocks_per_group = option_number(inv, &blocks_option, 0),
	    .soft_updates = chosen(inv, &soft_option),
	    .journal = chosen(inv, &journal_option),
	    .journal_bytes = option_number(inv, &journal_size_option, 0),
	    .ufs2ea = chosen(inv, &type_option),
	    .acls = chosen(inv, &acls_option),
	    .may_widen_access = given(inv, &force_option)};
	for (const struct option_spec *const *spec =
		 OPTIONS(&journal_size_option, &file_size_option, &files_option, &blocks_option);
	     *spec != NULL; spec++) {
		if (option_number(inv, *spec, 1) == 0)
			return usage_error(inv->command, "--%s cannot be 0", (*spec)->name);
	}
	if (tuning->journal_bytes != 0 && tuning->journal == FSIMG_SWITCH_OFF)
		return usage_error(inv->command, "give --journal-size or --journal off, not both");
	if (tuning->journal_bytes != 0)
		tuning->journal = FSIMG_SWITCH_ON;
	if (tuning->has_id && !parse_id(option_text(inv, &id_option), &tuning->id))
		return usage_error(
		    inv->command, "--id takes 16 hexadecimal digits, not all 0, or 'random'");
	if (tuning->has_minfree &&
	    !parse_percent(option_text(inv, &minfree_option), &tuning->minfree_percent))
		return usage_error(inv->command, "--minfree takes a percentage from 0 to 99");
	if (given(inv, &bootstrap_option) && given(inv, &no_bootstrap_option))
		return usage_error(inv->command, "give --bootstrap or --no-bootstrap, not both");
	if (given(inv, &no_bootstrap_option))
		tuning->bootstrap = xcalloc(1, 1);
	return boot_code_read(
	    option_text(inv, &bootstrap_option), &tuning->bootstrap, &tuning->bootstrap_bytes);
}

/* The settings of a volume at one time, each with a copy of its text. */
struct settings {
	struct fsimg_value values[MAX_SETTINGS];
	size_t count;
};

static void
keep_setting(void *context, const struct fsimg_value *value)
{
	struct settings *settings = context;

	if (settings->count == MAX_SETTINGS)
		return;
	settings->values[settings->count] = *value;
	settings->values[settings->count++].text =
	    value->text == NULL ? NULL : xstrdup(value->text);
}

static enum status
read_settings(struct image *image, struct settings *settings)
{
	struct fsimg_report keeper = {.context = settings, .value = keep_setting};
	struct fsimg_error err;

	return fsimg_settings(image->volume, &keeper, &err) ? STATUS_OK
							    : image_failure(image, &err);
}

static void
free_settings(struct settings *settings)
{
	for (size_t i = 0; i < settings->count; i++)
		free((char *)settings->values[i].text);
}

static void
report_settings(const struct fsimg_report *report, const struct settings *settings)
{
	fsimg_report_begin(report, FSIMG_RECORD, "settings");
	for (size_t i = 0; i < settings->count; i++)
		report->value(report->context, &settings->values[i]);
	fsimg_report_end(report);
}

/* A column has one type, so a number is given as text. */
static void
report_as_text(const struct fsimg_report *report, const char *name, const struct fsimg_value *value)
{
	char *number = value->text == NULL ? format_value(value) : NULL;

	fsimg_report_text(report, name, number != NULL ? number : value->text);
	free(number);
}

static void
report_changes(
    const struct fsimg_report *report, const struct settings *before, const struct settings *after)
{
	fsimg_report_begin(report, FSIMG_TABLE, "changes");
	for (size_t i = 0; i < before->count; i++) {
		const struct fsimg_value *old = &before->values[i], *new = &after->values[i];

		if (old->text == NULL ? old->number == new->number
				      : strcmp(old->text, new->text) == 0)
			continue;
		fsimg_report_begin(report, FSIMG_RECORD, "change");
		fsimg_report_text(report, "setting", old->name);
		report_as_text(report, "old", old);
		report_as_text(report, "new", new);
		fsimg_report_end(report);
	}
	fsimg_report_end(report);
}

static enum status
tune(struct change *change, const struct fsimg_tuning *tuning, const struct fsimg_report *report)
{
	struct settings before = {0}, after = {0};
	enum status status = read_settings(&change->image, &before);
	struct fsimg_error err;

	if (status == STATUS_OK && !fsimg_tune(change->handle, tuning, &err))
		status = image_failure(&change->image, &err);
	if (status == STATUS_OK)
		status = read_settings(&change->image, &after);
	if (status == STATUS_OK) {
		report_changes(report, &before, &after);
		if (given(change->image.inv, &json_option))
			report_settings(report, &after);
		status = change_finish(change, report);
	}
	if (status == STATUS_OK)
		fsimg_report_text(report, "outcome", change_outcome(change, "tuned"));
	free_settings(&before);
	free_settings(&after);
	return status;
}

static enum status
show(const struct invocation *inv)
{
	struct settings settings = {0};
	struct image image;

	if (gives_any(inv, OPTIONS(&copy_option, &undo_option, &force_option)))
		return usage_error(inv->command, "give a setting to change");

	enum status status = image_open_given(&image, inv);

	if (status == STATUS_OK && (status = read_settings(&image, &settings)) == STATUS_OK) {
		struct output *output = output_open(inv, TEXT_LINES);

		report_settings(&output->report, &settings);
		output_close(output);
	}
	free_settings(&settings);
	return image_close(&image, status);
}

static enum status
run(const struct invocation *inv)
{
	struct fsimg_tuning tuning = {0};
	struct change change;

	if (!gives_any(inv, OPTIONS(SETTING_OPTIONS)))
		return show(inv);

	enum status status = change_prepare(&change, inv, KEEPS_JOURNAL);

	if (status == STATUS_OK)
		status = read_tuning(inv, &tuning);
	if (status == STATUS_OK)
		status = change_start(&change);
	if (status == STATUS_OK) {
		struct output *output = output_open(inv, TEXT_LINES);

		status = tune(&change, &tuning, &output->report);
		output_close(output);
	}
	free((void *)tuning.bootstrap);
	return change_close(&change, status);
}

const struct command tune_command = {
    .name = "tune",
    .group = GROUP_CHANGE,
    .usage = "IMAGE",
    .summary = "show or change a volume's settings, as tunefs does",
    .details = "With no setting it shows them all. It refuses what the volume's system would not\n"
	       "take. LFS has only --minfree and the boot area.",
    .example = "lfstool tune disk.img --volume-name data --minfree 2 --journal on",
    .options = OPTIONS(SETTING_OPTIONS, &force_option, CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
