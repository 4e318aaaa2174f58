#include "map/unused.h"

#include "base/memory.h"
#include "cli/archive.h"
#include "cli/volumes.h"
#include "cli/xalloc.h"
#include "output/precious.h"

#include <fsimg/region.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LINE_BYTES 64

const struct option_spec offsets_option = {.name = "map",
    .type = OPTION_TEXT,
    .value_name = "FILE",
    .help = "with --unused: where the map goes (the output's name and .offsets)"};

struct job {
	struct image image;
	struct archive_output out;
	uint64_t written;
	VECTOR(char) map;
};

static bool
add_line(struct job *job, const char *line, struct fsimg_error *err)
{
	size_t length = strlen(line);

	if (!vector_reserve(&job->map, length + 1, err))
		return false;
	memcpy(job->map.items + job->map.count, line, length + 1);
	job->map.count += length;
	return true;
}

static bool
add_range(void *context, struct fsimg_range range, struct fsimg_error *err)
{
	struct job *job = context;
	char line[LINE_BYTES];

	snprintf(line, sizeof(line), "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", job->written,
	    fsimg_info(job->image.volume)->offset_bytes + range.offset, range.length);
	job->written += range.length;
	return add_line(job, line, err) &&
	    fsimg_export_range(job->out.exporter, job->image.volume, range, err);
}

/* The map is written first, so that the bytes never appear without it. */
static enum status
write_both(struct job *job, const char *map_path)
{
	struct image *image = &job->image;
	struct fsimg_error err;
	enum status status = archive_output_open(&job->out, image);

	if (status != STATUS_OK)
		return status;

	char *named = map_path == NULL && job->out.file.temporary != NULL
	    ? xformat("%s.offsets", option_text(image->inv, &archive_option))
	    : NULL;

	if (named != NULL)
		map_path = named;
	if (map_path != NULL && strcmp(map_path, "-") != 0)
		status = spare_companions(image->inv, map_path);
	if (status == STATUS_OK &&
	    !(add_line(job, "# output_offset image_offset length\n", &err) &&
		fsimg_unused(image->volume, add_range, job, &image->losses, &err) &&
		(map_path == NULL ||
		    outfile_write_whole(
			map_path, image->path, job->map.items, job->map.count, &err)))) {
		image_failure(image, &err);
		status = err.code == FSIMG_INTERRUPTED ? STATUS_INTERRUPTED : STATUS_FAILED;
	}
	free(named);
	return archive_output_close(&job->out, status);
}

static bool
is_one_output(const char *path, const char *other)
{
	char *full = full_path(path);
	bool is_same = strcmp(path, other) == 0 || (full != NULL && is_same_file(full, other));

	free(full);
	return is_same;
}

enum status
export_unused(const struct invocation *inv)
{
	const char *path = given(inv, &archive_option) ? option_text(inv, &archive_option) : "-";
	const char *map_path = option_text(inv, &offsets_option);
	struct job job = {0};

	if (inv->arg_count > 1 || given(inv, &archive_format_option) || wants_all_volumes(inv))
		return usage_error(
		    inv->command, "--unused is for one volume, and takes no PATH or --format");
	if (map_path != NULL && is_one_output(path, map_path))
		return usage_error(
		    inv->command, "the bytes and their map cannot both go to %s", path);

	enum status status = image_open_given(&job.image, inv);

	if (status == STATUS_OK)
		status = write_both(&job, map_path);
	free(job.map.items);
	return image_close(&job.image, status);
}
