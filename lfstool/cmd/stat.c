#include "output/stat.h"

#include "base/error.h"
#include "cli/image.h"
#include "cli/xalloc.h"
#include "output/report.h"

#include <fsimg/acl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_VALUE_BYTES = 64 };

static const struct option_spec follow_option = {
    .name = "dereference", .letter = 'L', .help = "describe what a symlink points at"};

struct description {
	const struct fsimg_report *report;
	bool json;
};

/* Takes `text`, and frees it. */
static void
describe(const struct description *d, const char *name, char *text)
{
	fsimg_report_text(d->report, name, text);
	free(text);
}

static void
describe_size(const struct description *d, const char *name, uint64_t bytes)
{
	describe(d, name,
	    bytes < 1024 ? xformat("%" PRIu64, bytes)
			 : xformat("%" PRIu64 " (%s)", bytes, format_size(bytes).text));
}

static void
describe_time(const struct description *d, const char *name, struct fsimg_time time)
{
	describe(d, name, xformat("%s.%09" PRId64 " UTC", format_time(time.sec).text, time.nsec));
}

static void
describe_for_people(const struct description *d, const struct fsimg_stat *stat, const char *target)
{
	fsimg_report_text(d->report, "type", type_name(stat->type));
	if (target != NULL)
		fsimg_report_text(d->report, "target", target);
	if (type_is_device(stat->type))
		describe(d, "device", xformat("%" PRIu32 ", %" PRIu32, stat->major, stat->minor));
	describe_size(d, "size", stat->size_bytes);
	describe_size(d, "allocated", stat->allocated_bytes);
	describe(
	    d, "mode", xformat("%04" PRIo32 " (%s)", stat->permissions, format_mode(stat).text));
	describe(d, "owner", xformat("%" PRIu32 ":%" PRIu32, stat->uid, stat->gid));
	if (stat->flags != 0)
		fsimg_report_text(d->report, "flags", format_flags(stat->flags).text);
	fsimg_report_number(d->report, "links", FSIMG_UNSIGNED, stat->nlink);
	fsimg_report_number(d->report, "inode", FSIMG_UNSIGNED, stat->ino);
	fsimg_report_number(d->report, "generation", FSIMG_UNSIGNED, stat->generation);
	describe_time(d, "accessed", stat->atime);
	describe_time(d, "modified", stat->mtime);
	describe_time(d, "changed", stat->ctime);
	if (stat->has_birthtime)
		describe_time(d, "created", stat->birthtime);
}

static bool
describe_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	const struct description *d = context;
	size_t shown = d->json || attribute->value_bytes < SHOWN_VALUE_BYTES
	    ? attribute->value_bytes
	    : SHOWN_VALUE_BYTES;

	(void)err;

	fsimg_report_begin(d->report, FSIMG_RECORD, "attribute");
	fsimg_report_text(d->report, "name", attribute_name(attribute).text);
	fsimg_report_number(d->report, "size", FSIMG_UNSIGNED, attribute->value_bytes);
	d->report->value(d->report->context,
	    &(struct fsimg_value){
		.name = "value", .kind = FSIMG_TEXT, .text = attribute->value, .length = shown});
	fsimg_report_end(d->report);
	return true;
}

static bool
describe_attributes(struct description *d, struct image *image, const struct fsimg_file *file,
    struct fsimg_error *err)
{
	if (fsimg_stat(file)->attribute_bytes == 0 && !d->json)
		return true;
	fsimg_report_begin(d->report, FSIMG_TABLE, "attributes");

	char *acl = fsimg_acl_text(file, describe_attribute, d, err);

	fsimg_report_end(d->report);
	if (acl == NULL)
		return image_lose(image, file, "only its attributes", err);
	if (*acl != '\0')
		fsimg_report_text(d->report, "acl", acl);
	free(acl);
	return true;
}

static bool
describe_file(struct description *d, struct image *image, const struct fsimg_file *file,
    struct fsimg_error *err)
{
	const struct fsimg_stat *stat = fsimg_stat(file);
	char *target = NULL;

	/* A target and attributes are content, as a file's bytes are. */
	if ((stat->type == FSIMG_SYMLINK || stat->attribute_bytes > 0) &&
	    !fsimg_judge(file, &image->losses, err))
		return false;
	if (stat->type == FSIMG_SYMLINK && (target = fsimg_readlink(file, err)) == NULL &&
	    !image_lose(image, file, NULL, err))
		return false;
	fsimg_report_text(d->report, "path", image->reading);
	if (d->json)
		report_stat(d->report, stat, target);
	else
		describe_for_people(d, stat, target);
	free(target);
	return describe_attributes(d, image, file, err);
}

static enum status
stat_path(struct image *image, const struct invocation *inv)
{
	struct fsimg_error err;
	struct fsimg_file *file =
	    fsimg_file_open(image->volume, inv->args[1], given(inv, &follow_option), &err);

	if (file == NULL)
		return image_failure(image, &err);

	struct output *output = output_open(inv, TEXT_LINES);
	struct description description = {&output->report, given(inv, &json_option)};

	image->reading = inv->args[1];

	bool ok = describe_file(&description, image, file, &err);

	output_close(output);
	fsimg_file_close(file);
	return ok ? STATUS_OK : image_failure(image, &err);
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	enum status status = image_open_given(&image, inv);

	return image_close(&image, status == STATUS_OK ? stat_path(&image, inv) : status);
}

const struct command stat_command = {
    .name = "stat",
    .group = GROUP_READ,
    .usage = "IMAGE PATH",
    .summary = "describe a file, with its flags, attributes and ACL",
    .example = "lfstool stat disk.img /etc/master.passwd",
    .options = OPTIONS(&follow_option, &json_option, READING_OPTIONS),
    .min_args = 2,
    .max_args = 2,
    .run = run,
};
