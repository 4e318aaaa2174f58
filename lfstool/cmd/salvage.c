#include "cli/archive.h"
#include "cli/former.h"

#include <fsimg/salvage.h>

static const struct option_spec deleted_option = {.name = "deleted",
    .type = OPTION_FLAG,
    .help = "LFS: keep nameless files that seem to have been deleted"};

static enum status
write_out(struct image *image, const struct invocation *inv, struct archive_output *out)
{
	struct fsimg_salvage_options options = {.size = sizeof(options),
	    .losses = &image->losses,
	    .keep_deleted = given(inv, &deleted_option)};
	struct fsimg_error err;

	image->volume = fsimg_salvage(image->path, &image->options, &options, &err);
	if (image->volume == NULL) {
		enum status status = image_failure(image, &err);

		return status > STATUS_FAILED ? status : STATUS_FAILED;
	}

	struct fsimg_file *root = fsimg_file_open(image->volume, "/", false, &err);
	bool ok = root != NULL && fsimg_export_tree(out->exporter, image->volume, "/", root, &err);

	fsimg_file_close(root);
	return ok ? STATUS_OK : image_failure(image, &err);
}

/* The output is opened first, so that a mistake in it does not cost a search of the whole image. */
static enum status
run(const struct invocation *inv)
{
	struct image image;
	enum status status = image_prepare(&image, inv);
	struct archive_output out;

	if (status == STATUS_OK)
		status = archive_output_open(&out, &image);
	if (status == STATUS_OK)
		status = archive_output_close(&out, write_out(&image, inv, &out));
	if (image.volume != NULL)
		suggest_former(&image);
	return image_close(&image, status);
}

const struct command salvage_command = {
    .name = "salvage",
    .group = GROUP_RECOVER,
    .usage = "IMAGE -o FILE",
    .summary = "write what is left of a wrecked volume as an archive",
    .details = "Needs no superblock, root directory or Ifile. Files that have lost their names\n"
	       "come out under lost+found. Each loss is named on standard error, and the image\n"
	       "is never changed.",
    .example = "lfstool salvage wrecked.img -o saved.tar.zst",
    .options = OPTIONS(ARCHIVE_OPTIONS, &deleted_option, &former_option, VOLUME_OPTIONS),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
