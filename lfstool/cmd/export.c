#include "archive/export/shared_blocks.h"
#include "cli/archive.h"
#include "cli/selection.h"

struct job {
	struct tree_writer *writer;
	struct claims claims;
};

static bool
add_entry(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	struct job *job = context;

	claims_add(&job->claims, entry->file);
	return tree_writer_add(job->writer, entry->path, entry->file, err);
}

static enum status
write_out(struct image *image, const struct invocation *inv, const struct selection *selection,
    enum status status)
{
	struct job job = {tree_writer_open(image, inv, &status), {.volume = image->volume}};
	struct fsimg_error err;

	if (job.writer == NULL)
		return status;
	for (size_t i = 0; status <= STATUS_DAMAGED && i < selection->count; i++) {
		const struct selected *top = &selection->items[i];

		if (!fsimg_walk(top->file, top->path, add_entry, &job, &image->losses, &err))
			status = image_failure(image, &err);
	}
	claims_report(&job.claims, &image->losses);
	claims_free(&job.claims);
	return tree_writer_close(job.writer, status);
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
		status = write_out(&image, inv, &selection, status);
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
