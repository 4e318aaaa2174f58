#include "cli/archive.h"
#include "cli/selection.h"

static enum status
write_out(struct image *image, const struct selection *selection, enum status status)
{
	struct archive_output out;
	enum status opened = archive_output_open(&out, image);
	struct fsimg_error err;

	if (opened != STATUS_OK)
		return opened;
	for (size_t i = 0; status <= STATUS_DAMAGED && i < selection->count; i++) {
		const struct selected *top = &selection->items[i];

		if (!fsimg_export_tree(out.exporter, image->volume, top->path, top->file, &err))
			status = image_failure(image, &err);
	}
	return archive_output_close(&out, status);
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	struct selection selection;
	enum status status = image_open_given(&image, inv);

	if (status != STATUS_OK)
		return image_close(&image, status);
	status = selection_open(&selection, &image, inv->args + 1, inv->arg_count - 1);
	if (status <= STATUS_DAMAGED && selection.count > 0)
		status = write_out(&image, &selection, status);
	selection_close(&selection);
	return image_close(&image, status);
}

const struct command export_command = {
    .name = "export",
    .group = GROUP_READ,
    .usage = "IMAGE [PATH...]",
    .summary = "write the tree as an archive or a listing",
    .details = "A pax archive keeps holes, hard links, flags, attributes and ACLs. Whatever the\n"
	       "format cannot hold, or cannot be read, is named on standard error.",
    .example = "lfstool export disk.img /etc /home -o backup.tar.zst",
    .options = OPTIONS(ARCHIVE_OPTIONS, READING_OPTIONS),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
