#include "cli/selection.h"
#include "cli/xalloc.h"
#include "common/holes.h"
#include "output/message.h"

#include <stdio.h>

#define BUFFER_BYTES ((size_t)1 << 20)

static enum status
copy_out(struct image *image, const struct fsimg_file *file, uint64_t size)
{
	char *buffer = xcalloc(1, BUFFER_BYTES);
	enum status status = STATUS_OK;
	struct fsimg_error err;

	for (uint64_t done = 0; status == STATUS_OK && done < size; done += BUFFER_BYTES) {
		size_t length = size - done < BUFFER_BYTES ? (size_t)(size - done) : BUFFER_BYTES;

		if (!fsimg_read(file, buffer, length, done, &image->losses, &err))
			status = image_failure(image, &err);
		else if (fwrite(buffer, 1, length, stdout) != length)
			status = STATUS_FAILED;
	}
	free(buffer);
	return status;
}

static enum status
copy_within_limit(struct image *image, const struct fsimg_file *file)
{
	struct fsimg_error err;

	if (!fsimg_judge(file, &image->losses, &err))
		return image_failure(image, &err);

	uint64_t size = fsimg_stat(file)->size_bytes;
	struct fsimg_span hole =
	    hole_past_limit(file, zeros_limit_bytes(image->volume), &(uint64_t){0});
	enum status status = copy_out(image, file, hole.length == 0 ? size : hole.offset);

	if (status == STATUS_OK && hole.length != 0)
		image->losses.lost(image->losses.context,
		    &(struct fsimg_loss){.ino = fsimg_stat(file)->ino,
			.offset = hole.offset,
			.length = size - hole.offset,
			.reason = "too many zeros to write; 'lfstool extract' keeps holes"});
	return status;
}

static enum status
cat_one(struct image *image, const char *path)
{
	struct fsimg_error err;
	struct fsimg_file *file = fsimg_file_open(image->volume, path, true, &err);
	enum status status = STATUS_FAILED;

	if (file == NULL)
		return path_failure(image, path, &err);

	char *tidy = tidy_path(path);

	image->reading = tidy;
	if (fsimg_is_snapshot(file))
		say("%s: %s: this snapshot's file holds only the blocks that have changed since; "
		    "--at with its path reads the files as they were",
		    image->path, path);
	if (fsimg_stat(file)->type == FSIMG_REGULAR)
		status = copy_within_limit(image, file);
	else
		say("%s: %s: %s", image->path, path,
		    fsimg_stat(file)->type == FSIMG_DIRECTORY ? "is a directory"
							      : "not a regular file");
	image->reading = "/";
	free(tidy);
	fsimg_file_close(file);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	enum status worst = image_open_given(&image, inv);

	for (size_t i = 1; image.volume != NULL && i < inv->arg_count; i++) {
		enum status status = cat_one(&image, inv->args[i]);

		if (status > worst)
			worst = status;
	}
	return image_close(&image, worst);
}

const struct command cat_command = {
    .name = "cat",
    .group = GROUP_READ,
    .usage = "IMAGE PATH...",
    .summary = "write files to standard output",
    .details = "Bytes that are lost come out as zeros, and suspect ones as they are found. Both\n"
	       "are named on standard error.",
    .example = "lfstool cat disk.img /etc/rc.conf",
    .options = OPTIONS(READING_OPTIONS),
    .min_args = 2,
    .max_args = ANY_NUMBER,
    .run = run,
};
