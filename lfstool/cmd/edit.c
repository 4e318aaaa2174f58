#include "base/error.h"
#include "cli/change.h"
#include "cli/epoch.h"
#include "cli/xalloc.h"
#include "edit/perform.h"
#include "output/advice.h"
#include "output/difference.h"
#include "output/message.h"
#include "output/report.h"

#include <fsimg/replay.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COMMIT_END, COMMIT_EACH };

static const struct option_spec commit_option = {.name = "commit",
    .type = OPTION_CHOICE,
    .value_name = "end|each",
    .help = "one transaction for all (the default), or for each",
    .choices = CHOICES("end", "each")};

/* These belong to the operation on the command line. */
static const struct option_spec operation_flags[] = {
    {.name = "recursive", .letter = 'r', .help = "rm: remove directories too"},
    {.name = "tree", .letter = 'R', .help = "chmod, chown, chflags: also all that is beneath"},
    {.name = "force", .letter = 'f', .help = "rm: ignore what is missing; ln: replace"},
    {.name = "symbolic", .letter = 's', .help = "ln: make a symlink"},
    {.name = "parents", .letter = 'p', .help = "mkdir: make missing parents"},
    {.name = "date", .letter = 'd', .help = "touch: the first argument is a date"},
};

#define FLAG_COUNT (sizeof(operation_flags) / sizeof(operation_flags[0]))

struct request {
	struct script script;
	bool commits_each, has_time;
	int64_t time;
};

static bool
read_command_line(const struct invocation *inv, struct script *script, struct fsimg_error *err)
{
	char **words = xcalloc(inv->arg_count + FLAG_COUNT, sizeof(*words));
	char flags[FLAG_COUNT][sizeof("-r")], end_of_flags[] = "--";
	size_t count = 0;

	words[count++] = inv->args[1];
	for (size_t i = 0; i < FLAG_COUNT; i++) {
		snprintf(flags[i], sizeof(flags[i]), "-%c", operation_flags[i].letter);
		if (given(inv, &operation_flags[i]))
			words[count++] = flags[i];
	}
	words[count++] = end_of_flags;
	for (size_t i = 2; i < inv->arg_count; i++)
		words[count++] = inv->args[i];

	bool ok = script_add(script, 0, words, count, err);

	free(words);
	return ok;
}

static bool
leaves_standard_input_alone(const struct script *script, struct fsimg_error *err)
{
	for (size_t i = 0; i < script->count; i++) {
		const struct operation *operation = &script->operations[i];
		const char *from = operation->args[0];

		if (reads_from_host(operation) &&
		    (strcmp(from, "-") == 0 || strcmp(from, "/dev/stdin") == 0)) {
			error_set(err, FSIMG_INVALID, "standard input holds the script");
			return operation_failure(operation, err);
		}
	}
	return true;
}

/* Reading stops after a NUL, which the parser then refuses. */
static bool
read_standard_input(const struct invocation *inv, struct script *script, struct fsimg_error *err)
{
	char *text = NULL;
	size_t capacity = 0;

	for (size_t i = 0; i < FLAG_COUNT; i++) {
		if (given(inv, &operation_flags[i]))
			return fail(err, FSIMG_INVALID, "-%c needs an operation",
			    operation_flags[i].letter);
	}
	if (isatty(STDIN_FILENO))
		return fail(err, FSIMG_INVALID, "give an operation, or a script on standard input");

	ssize_t length = getdelim(&text, &capacity, '\0', stdin);
	bool ok = ferror(stdin) || (length < 0 && !feof(stdin))
	    ? fail_errno(err, FSIMG_IO, "cannot read the script")
	    : script_parse(script, text, length < 0 ? 0 : (size_t)length, err);

	free(text);
	return ok && leaves_standard_input_alone(script, err);
}

/* `stopped_at` is the first operation that is not in effect. */
static enum status
give_up(const struct change *change, const struct operation *stopped_at, bool some_stand,
    const struct fsimg_error *err)
{
	enum status status = image_failure(&change->image, err);

	if (err->code == FSIMG_NO_SPACE)
		say("%s: 'lfstool resize IMAGE +SIZE' makes a larger volume", change->image.path);
	if (some_stand && change->options.copy_path == NULL)
		say("%s: the operations before line %" PRIu64 " stand", change->image.path,
		    stopped_at->line);
	else if (stopped_at->line != 0 && err->code != FSIMG_IO && err->code != FSIMG_INTERRUPTED)
		say("%s: no file was changed", change->image.path);
	return status;
}

static enum status
perform_script(struct change *change, const struct request *request)
{
	struct fsimg_error err;
	struct fsimg_editor *editor = fsimg_edit_open(change->handle, &err);
	const struct script *script = &request->script;
	size_t batch = request->commits_each && !change->options.dry_run ? 1 : script->count,
	       done = 0;

	if (editor == NULL ||
	    (request->has_time && !fsimg_edit_set_time(editor, request->time, &err))) {
		fsimg_edit_close(editor);
		return image_failure(&change->image, &err);
	}
	while (done < script->count &&
	    perform_operations(change, editor, script->operations + done, batch, &err))
		done += batch;
	fsimg_edit_close(editor);
	return done == script->count ? STATUS_OK
				     : give_up(change, &script->operations[done], done > 0, &err);
}

static enum status
show_plan(struct change *change, struct fsimg_report *report)
{
	struct fsimg_open_options quiet = change->image.options;
	struct fsimg_error err;

	quiet.listener.note = NULL;

	struct fsimg_volume *before = fsimg_open(change->image.path, &quiet, &err);

	fsimg_report_begin(report, FSIMG_TABLE, "paths");

	bool ok = before != NULL &&
	    fsimg_diff(before, fsimg_change_volume(change->handle), report_changed_path, report,
		&change->image.losses, &err);

	fsimg_report_end(report);
	fsimg_close(before);
	return ok ? STATUS_OK : image_failure(&change->image, &err);
}

static enum status
edit(struct change *change, const struct invocation *inv, const struct request *request)
{
	enum status status = change_start(change);

	if (status == STATUS_OK)
		status = perform_script(change, request);
	if (status != STATUS_OK)
		return status;

	struct output *output = output_open(inv, TEXT_LINES);

	if (change->options.dry_run)
		status = show_plan(change, &output->report);
	if (status == STATUS_OK)
		status = change_finish(change, &output->report);
	output_close(output);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct request request = {
	    .commits_each = option_number(inv, &commit_option, COMMIT_END) == COMMIT_EACH};
	struct change change;
	struct fsimg_error err;
	enum status status = change_prepare(&change, inv, JOURNALS_ON_REQUEST);

	if (status == STATUS_OK)
		status = epoch_of(inv, &request.has_time, &request.time);
	if (status != STATUS_OK)
		return change_close(&change, status);
	if ((inv->arg_count > 1 ? read_command_line : read_standard_input)(
		inv, &request.script, &err))
		status = edit(&change, inv, &request);
	else if (err.code == FSIMG_INVALID)
		status = usage_error(inv->command, "%s", error_text(&err).text);
	else
		status = image_failure(&change.image, &err);
	script_free(&request.script);
	return change_close(&change, status);
}

const struct command edit_command = {
    .name = "edit",
    .group = GROUP_CHANGE,
    .usage = "IMAGE [OPERATION ARGS...]",
    .summary = "add, remove and change files inside an image",
    .details = "Operations:\n"
	       "  put HOSTFILE PATH      rm [-fr] PATH...        chmod [-R] MODE PATH...\n"
	       "  append HOSTFILE PATH   mv FROM TO              chown [-R] USER[:GROUP] PATH...\n"
	       "  untar ARCHIVE DIR      mkdir [-p] PATH...      chflags [-R] FLAGS PATH...\n"
	       "  apply SPEC             ln [-fs] TARGET PATH    setattr NAME VALUE PATH...\n"
	       "  restore STATE PATH...  truncate SIZE PATH...   rmattr NAME PATH...\n"
	       "  touch [-d DATE] PATH...                        mknod PATH b|c|p|s [MAJ MIN]\n"
	       "  drop-snapshots\n"
	       "Without one, it reads a script of them from standard input, one to a line.\n"
	       "A script takes effect whole or not at all.",
    .example = "lfstool edit disk.img put rc.conf /etc/rc.conf",
    .options = OPTIONS(&commit_option, &time_option, &operation_flags[0], &operation_flags[1],
	&operation_flags[2], &operation_flags[3], &operation_flags[4], &operation_flags[5],
	CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
