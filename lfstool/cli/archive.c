#include "cli/archive.h"

#include <string.h>
#include <unistd.h>

#include "output/precious.h"

/* In the order of enum fsimg_export_format. */
static const char *const format_names[] = {"pax", "cpio", "mtree", "bodyfile", NULL};

const struct option_spec archive_option = {.name = "output",
    .letter = 'o',
    .type = OPTION_TEXT,
    .value_name = "FILE",
    .help = "write to FILE, compressed as its suffix says"};
const struct option_spec archive_format_option = {.name = "format",
    .type = OPTION_CHOICE,
    .value_name = "FORMAT",
    .help = "pax (the default), cpio, mtree or bodyfile",
    .choices = format_names};
const struct option_spec unused_option = {
    .name = "unused", .help = "write the space that no file owns instead, as raw bytes"};
const struct option_spec prefix_option = {.name = "prefix",
    .type = OPTION_TEXT,
    .value_name = "PATH",
    .help = "bodyfile: put PATH, such as the mount point, before each path"};
const struct option_spec md5_option = {
    .name = "md5", .help = "bodyfile: give the MD5 of each file that is whole"};

enum fsimg_export_format
archive_output_format(const struct invocation *inv)
{
	enum fsimg_export_format format = FSIMG_EXPORT_PAX;

	if (given(inv, &unused_option))
		return FSIMG_EXPORT_RAW;
	if (given(inv, &archive_option))
		(void)fsimg_export_format_of(option_text(inv, &archive_option), &format);
	return (enum fsimg_export_format)option_number(inv, &archive_format_option, format);
}

enum status
archive_output_open(struct archive_output *out, struct image *image)
{
	const struct invocation *inv = image->inv;
	const char *path = given(inv, &archive_option) ? option_text(inv, &archive_option) : "-";
	struct fsimg_export_options options = {.size = sizeof(options),
	    .listener = image->options.listener,
	    .losses = &image->losses,
	    .threads = wanted_threads()};
	struct fsimg_error err;

	*out = (struct archive_output){.image = image};
	if (!fsimg_export_format_of(path, &options.format))
		return usage_error(inv->command,
		    "%s would not be what its name says; try a name that ends in .tar.gz", path);
	out->format = options.format = archive_output_format(inv);
	options.prefix = option_text(inv, &prefix_option);
	options.md5 = given(inv, &md5_option);
	if (options.format != FSIMG_EXPORT_BODYFILE && (options.prefix != NULL || options.md5))
		return usage_error(inv->command, "--prefix and --md5 are for --format bodyfile");
	if (strcmp(path, "-") != 0 && spare_companions(inv, path) != STATUS_OK)
		return STATUS_FAILED;
	if (!outfile_open(&out->file, path, image->path, &err))
		return image_failure(image, &err);
	if (options.format != FSIMG_EXPORT_MTREE && options.format != FSIMG_EXPORT_BODYFILE &&
	    isatty(out->file.fd)) {
		outfile_discard(&out->file);
		return usage_error(inv->command,
		    "an archive does not belong on a terminal: give -o FILE, or a pipe");
	}
	options.name = out->file.name;
	out->exporter = fsimg_export_open(out->file.fd, &options, &err);
	if (out->exporter != NULL)
		return STATUS_OK;
	outfile_discard(&out->file);
	return image_failure(image, &err);
}

enum status
archive_output_close(struct archive_output *out, enum status status)
{
	struct fsimg_error err;
	const struct fsimg_export_summary *summary =
	    status > STATUS_DAMAGED ? NULL : fsimg_export_finish(out->exporter, &err);
	bool finished = summary != NULL;

	if (finished && summary->too_large > 0)
		status = STATUS_DAMAGED;
	fsimg_export_close(out->exporter);
	if (!finished)
		outfile_discard(&out->file);
	if (status > STATUS_DAMAGED || (finished && outfile_commit(&out->file, &err)))
		return status;
	return image_failure(out->image, &err);
}
