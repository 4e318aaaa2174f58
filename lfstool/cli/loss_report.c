#include "cli/loss_report.h"

#include "cli/losses.h"
#include "cli/outfile.h"
#include "cli/volumes.h"
#include "cli/xalloc.h"
#include "os/disk.h"
#include "output/message.h"
#include "output/precious.h"
#include "output/report.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct option_spec report_option = {.name = "report",
    .type = OPTION_TEXT,
    .value_name = "FILE",
    .help = "write what is lost or suspect to FILE, as JSON"};

static bool
is_named_elsewhere(const struct invocation *inv, const char *report)
{
	for (size_t i = 0; i < inv->arg_count; i++) {
		if (is_same_file(report, inv->args[i]))
			return true;
	}
	for (size_t i = 0; i < inv->option_count; i++) {
		const struct given_option *option = &inv->options[i];

		if (option->spec != &report_option && option->spec->type == OPTION_TEXT &&
		    is_same_file(report, option->text))
			return true;
	}
	return false;
}

/* After a slip such as `--report disk.img other.img`, the only copy of a disk could be there. */
static bool
holds_something_else(const char *path)
{
	struct stat st;

	if (stat(path, &st) != 0 || (S_ISCHR(st.st_mode) && !host_is_disk(path, &st)) ||
	    S_ISFIFO(st.st_mode))
		return false;

	FILE *stream = S_ISREG(st.st_mode) ? fopen(path, "re") : NULL;
	char start[8 << 10];
	size_t length = stream == NULL ? 0 : fread(start, 1, sizeof(start), stream);

	if (stream != NULL)
		fclose(stream);
	return stream == NULL || memchr(start, '\0', length) != NULL;
}

/* A mistake must show before the long work, and not after it. */
static enum status
check_path(const struct invocation *inv, const char *path)
{
	const char *name = option_text(inv, &report_option);

	if (*name == '\0' || strcmp(name, "-") == 0)
		return usage_error(inv->command, "--report takes the name of a file");
	if (path != NULL && is_named_elsewhere(inv, path))
		return usage_error(inv->command,
		    "%s has another use here; give the report a file of its own", name);
	if (spare_companions(inv, name) != STATUS_OK)
		return STATUS_FAILED;
	if (path != NULL && holds_something_else(path)) {
		say("%s is no text file, so the report does not replace it", name);
		return STATUS_FAILED;
	}

	char *folder =
	    path == NULL ? NULL : xformat("%.*s", (int)(strrchr(path, '/') + 1 - path), path);
	bool ok = path != NULL && access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0;

	if (!ok)
		say("cannot write to %s: %s", name, strerror(errno));
	free(folder);
	return ok ? STATUS_OK : STATUS_FAILED;
}

static void
report_entry(const struct fsimg_report *report, const struct loss_entry *entry)
{
	fsimg_report_begin(report, FSIMG_RECORD, "loss");
	fsimg_report_text(report, "image", entry->image_path);
	fsimg_report_text(report, "path", entry->path);
	fsimg_report_number(report, "inode", FSIMG_UNSIGNED, entry->ino);
	fsimg_report_text(report, "verdict", entry->suspect ? "suspect" : "lost");
	fsimg_report_number(report, "whole_file", FSIMG_BOOL, entry->length == 0);
	fsimg_report_number(report, "offset", FSIMG_BYTES, entry->offset);
	fsimg_report_number(report, "length", FSIMG_BYTES, entry->length);
	fsimg_report_text(report, "reason", entry->reason);
	fsimg_report_end(report);
}

static void
print_report(FILE *to, const struct invocation *inv, enum status status)
{
	struct output *output = json_output_to(to);
	const struct fsimg_report *report = &output->report;
	struct loss_totals totals = losses_totals();

	fsimg_report_text(report, "command", inv->command->name);
	fsimg_report_number(report, "status", FSIMG_UNSIGNED, status);
	fsimg_report_begin(report, FSIMG_LIST, "losses");
	for (size_t i = 0; losses_entry(i) != NULL; i++)
		report_entry(report, losses_entry(i));
	fsimg_report_end(report);
	fsimg_report_begin(report, FSIMG_RECORD, "totals");
	fsimg_report_number(report, "lost_paths", FSIMG_UNSIGNED, totals.lost_paths);
	fsimg_report_number(report, "lost_bytes", FSIMG_BYTES, totals.lost_bytes);
	fsimg_report_number(report, "suspect_paths", FSIMG_UNSIGNED, totals.suspect_paths);
	fsimg_report_number(report, "suspect_bytes", FSIMG_BYTES, totals.suspect_bytes);
	output_close(output);
}

static enum status
save_report(const char *path, const struct invocation *inv, enum status status)
{
	struct fsimg_error err;
	char *text = NULL;
	size_t length = 0;
	FILE *to = xcheck(open_memstream(&text, &length));

	print_report(to, inv, status);
	xcheck(fclose(to) == 0 ? text : NULL);

	bool ok =
	    outfile_write_whole(path, inv->arg_count > 0 ? inv->args[0] : "", text, length, &err);

	free(text);
	if (!ok)
		say("%s", err.message);
	return ok || status > STATUS_FAILED ? status : STATUS_FAILED;
}

/* The path is made full, since a mount leaves the current directory. */
enum status
run_and_report(const struct invocation *inv)
{
	bool is_wanted = given(inv, &report_option);
	char *path = is_wanted ? full_path(option_text(inv, &report_option)) : NULL;
	enum status status = is_wanted ? check_path(inv, path) : STATUS_OK;

	if (status == STATUS_OK && inv->command->group != GROUP_BUILD)
		status = spare_image(inv);
	if (status == STATUS_OK) {
		status = run_on_volumes(inv);
		losses_sum_up_source(inv);
		if (is_wanted && status != STATUS_USAGE)
			status = save_report(path, inv, status);
	}
	losses_free();
	free(path);
	return status;
}
