#include "cli/archive.h"
#include "cli/selection.h"
#include "cli/volumes.h"
#include "map/unused.h"

#include <stdlib.h>

static const struct option_spec deleted_option = {
    .name = "deleted", .help = "bodyfile: add the deleted files, as fls does"};

/* One output, which is begun with the first tree, for one volume or for all. */
struct job {
	struct image image; /* the volume in hand */
	struct fsimg_losses image_losses;
	struct archive_output out;
	bool has_begun, has_failed;
};

/* The exporter knows a file by its name in the output. */
static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	const struct fsimg_losses *losses = &((struct job *)context)->image_losses;
	struct fsimg_loss within = *loss;

	if (loss->path != NULL)
		within.path = unprefixed_path(loss->path);
	losses->lost(losses->context, &within);
}

static bool
add_deleted(void *context, const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	struct job *job = context;
	const struct invocation *inv = job->image.inv;
	struct fsimg_deleted within = *deleted;

	if (!past_paths_cover(
		&(struct past_paths){inv->args + 1, inv->arg_count - 1}, deleted->path))
		return true;

	char *path = prefixed_path(deleted->path);

	within.path = within.unique_path = path;

	bool ok = fsimg_export_deleted(job->out.exporter, job->image.volume, &within, err);

	free(path);
	return ok;
}

static enum status
write_out(struct job *job, const struct selection *selection)
{
	struct image *image = &job->image;
	struct fsimg_error err;

	job->image_losses = image->losses;
	image->losses = (struct fsimg_losses){job, on_loss};
	if (!job->has_begun) {
		enum status opened = archive_output_open(&job->out, image);

		if (opened != STATUS_OK)
			return opened;
		job->has_begun = true;
	}

	enum status status = STATUS_OK;

	for (size_t i = 0; status <= STATUS_DAMAGED && i < selection->count; i++) {
		char *path = prefixed_path(selection->items[i].path);

		if (!fsimg_export_tree(
			job->out.exporter, image->volume, path, selection->items[i].file, &err))
			status = image_failure(image, &err);
		free(path);
	}
	if (status <= STATUS_DAMAGED && given(image->inv, &deleted_option) &&
	    !fsimg_deleted_files(image->volume, add_deleted, job, &err))
		status = image_failure(image, &err);
	if (status <= STATUS_DAMAGED && !fsimg_export_end_volume(job->out.exporter, &err))
		status = image_failure(image, &err);
	return status;
}

/* Among all the volumes, one that does not open is a loss, and the others are kept. */
static enum status
export_volume(const struct invocation *inv, void *context)
{
	struct job *job = context;
	struct selection selection;

	if (job->has_failed)
		return STATUS_FAILED;

	enum status status = image_open_given(&job->image, inv);

	if (status == STATUS_FAILED && *volume_prefix() != '\0')
		status = STATUS_DAMAGED;
	if (job->image.volume == NULL)
		return image_close(&job->image, status);
	status = selection_open(&selection, &job->image, inv->args + 1, inv->arg_count - 1);
	if (status <= STATUS_DAMAGED && selection.count > 0) {
		enum status written = write_out(job, &selection);

		job->has_failed = written > STATUS_DAMAGED;
		status = written > status ? written : status;
	}
	selection_close(&selection);
	return image_close(&job->image, status);
}

static enum status
run(const struct invocation *inv)
{
	if (given(inv, &unused_option) && !given(inv, &deleted_option))
		return export_unused(inv);
	if (given(inv, &offsets_option) || given(inv, &unused_option))
		return usage_error(inv->command, "--map needs --unused, which takes no --deleted");
	if (given(inv, &deleted_option) && archive_output_format(inv) != FSIMG_EXPORT_BODYFILE)
		return usage_error(inv->command,
		    "--deleted is for --format bodyfile; 'undelete' writes their content");

	struct job job = {0};
	enum status status = wants_all_volumes(inv) ? for_each_volume(inv, export_volume, &job)
						    : export_volume(inv, &job);

	return job.has_begun ? archive_output_close(&job.out, status) : status;
}

const struct command export_command = {
    .name = "export",
    .group = GROUP_READ,
    .usage = "IMAGE [PATH...]",
    .summary = "write the tree as an archive or a listing",
    .details = "A pax archive keeps holes, hard links, flags, attributes and ACLs. Whatever the\n"
	       "format cannot hold, or cannot be read, is named on standard error.",
    .example = "lfstool export disk.img /etc /home -o backup.tar.zst",
    .options = OPTIONS(ARCHIVE_OPTIONS, &deleted_option, BODYFILE_OPTIONS, &unused_option,
	&offsets_option, READING_OPTIONS),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
