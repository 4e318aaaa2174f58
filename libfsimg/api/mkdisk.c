/* Making a disk: all is opened and judged, then the content is copied, and the tables come last. */
#include "api/handles.h"
#include "base/hash.h"
#include "disk/boot_area.h"
#include "disk/layout.h"
#include "disk/place.h"
#include "image/formats.h"
#include "image/part_file.h"
#include "image/survey.h"
#include "io/device/caller.h"
#include "io/device/copy.h"
#include "io/device/read_retry.h"
#include "io/host/new_image.h"
#include "io/undo/files.h"

#include <time.h>
#include <unistd.h>

#define WIPED_BYTES MIB

struct job {
	struct fsimg_disk_options options;
	struct wanted_part *parts;
	struct part_file *files; /* one for each part */
	struct disk_plan plan;
	struct output output;
};

static bool
open_part(struct job *job, size_t index, const char *disk_path, struct fsimg_error *err)
{
	struct wanted_part *part = &job->parts[index];
	struct part_file *file = &job->files[index];

	if (!copy_options(&part->given, sizeof(part->given), job->options.parts[index], err))
		return false;
	part->content_name = "";
	if (part->given.image == NULL && part->given.path == NULL)
		return true;
	if (part->given.image == NULL && !part_file_open(file, part->given.path, disk_path, err))
		return fail_within(err, "%s", part->given.path);
	part->content = read_retry_open(
	    part->given.image != NULL ? part->given.image->dev : file->dev, FSIMG_IO, err);
	return part->content != NULL;
}

static bool
open_parts(struct job *job, const char *path, struct fsimg_error *err)
{
	if (job->options.part_count > MAX_PARTITIONS)
		return fail(err, FSIMG_LIMIT, "a disk has at most %d partitions", MAX_PARTITIONS);
	job->parts = allocate(job->options.part_count + 1, sizeof(*job->parts), err);
	job->files = allocate(job->options.part_count + 1, sizeof(*job->files), err);
	if (job->parts == NULL || job->files == NULL)
		return false;
	for (size_t i = 0; i < job->options.part_count; i++) {
		if (!open_part(job, i, job->options.image == NULL ? path : NULL, err))
			return false;
	}
	return true;
}

/* A device has its say in the sizes. A dry run leaves the caller's own image alone. */
static bool
open_output(struct job *job, const char *path, struct fsimg_error *err)
{
	struct fsimg_disk_options *options = &job->options;
	struct output *output = &job->output;

	if (options->image == NULL
		? !image_output_create(output,
		      &(struct new_image){path, options->container, options->stream_fd,
			  options->replace, options->threads, options->listener},
		      err)
		: !options->dry_run &&
		    !image_output_borrow(output, options->image->dev, options->replace, err))
		return false;
	if (options->sector_bytes == 0)
		options->sector_bytes = max_u64(output->sector_bytes, SECTOR_BYTES);
	if (!output->is_disk)
		return true;
	if (output->lent == NULL && options->sector_bytes != output->sector_bytes)
		return fail(err, FSIMG_INVALID, "the device's sectors have %" PRIu64 " bytes",
		    output->sector_bytes);
	if (output->dev->size_bytes == 0)
		return fail(err, FSIMG_INVALID, "the device has no medium");
	if (options->most_bytes == 0 || options->most_bytes > output->dev->size_bytes)
		options->most_bytes = output->dev->size_bytes;
	options->least_bytes = max_u64(options->least_bytes,
	    options->most_bytes - options->most_bytes % options->sector_bytes);
	return true;
}

/* A disklabel gives the block sizes of its volumes. One that does not open is copied as it is. */
static bool
look_at_volume(
    const struct disk_plan *plan, const struct wanted_part *part, struct fsimg_error *err)
{
	struct fsimg_open_options options = {.size = sizeof(options), .has_offset = true};
	struct fsimg_volume *volume = handle_open(part->content, &options, err);

	if (volume == NULL)
		return err->code != FSIMG_NO_MEMORY;

	uint64_t size_bytes = fsimg_info(volume)->size_bytes;

	part->planned->block_bytes = fsimg_info(volume)->block_bytes;
	part->planned->frag_bytes = fsimg_info(volume)->fragment_bytes;
	fsimg_close(volume);
	if (size_bytes > part->content->size_bytes)
		return fail(err, FSIMG_DAMAGED,
		    "its volume is cut short, at %" PRIu64 " of %" PRIu64 " bytes",
		    part->content->size_bytes, size_bytes);
	return part->planned->frag_bytes >= plan->sector_bytes ||
	    fail(err, FSIMG_INVALID,
		"its volume has fragments of %" PRIu64 " bytes, which is less than a sector",
		part->planned->frag_bytes);
}

static bool
look_at_content(const struct disk_plan *plan, struct wanted_part *part, struct fsimg_error *err)
{
	uint8_t area[BOOT_AREA_BYTES];
	size_t length = min_u64(sizeof(area), part->content->size_bytes);

	part->content_name = content_at(part->content, 0);
	part->has_volume = primary_at(part->content, 0).has_magic;
	if (part->letter != 0 && part->planned->start == plan->label_start &&
	    !(device_read(part->content, area, length, 0, err) &&
		boot_code_leaves_room(area, length, label_place(plan), err)))
		return false;
	return !primary_at(part->content, 0).is_sound || look_at_volume(plan, part, err);
}

/* Such as a volume that is still compressed. The system may yet know what to do with it. */
static void
mention_misfit(const struct job *job, size_t index)
{
	const struct wanted_part *part = &job->parts[index];
	const struct part_type *type = &part->planned->type;
	struct primary primary = primary_at(part->content, 0);

	if (type->use == USE_VOLUME && *part->content_name != '\0' &&
	    (!primary.has_magic ||
		(format_table(primary.format)->label_type == BSD_LFS) != (type->label == BSD_LFS)))
		note(&job->options.listener, "warning: partition %zu has the type %s, but holds %s",
		    index + 1, type->name, part->content_name);
}

static uint64_t
seed_of(const struct job *job)
{
	struct timespec now = {.tv_sec = (time_t)job->options.time};

	if (!job->options.has_time) {
		clock_gettime(CLOCK_REALTIME, &now);
		now.tv_nsec ^= getpid();
	}

	uint64_t seed =
	    split_mix((uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec) ^ job->plan.sectors;

	for (size_t i = 0; i < job->options.part_count; i++) {
		const struct planned_part *planned = job->parts[i].planned;

		seed = split_mix(seed + planned->length);
		for (const char *at = planned->label; at != NULL && *at != '\0'; at++)
			seed = split_mix(seed + (uint8_t)*at);
	}
	return seed;
}

static bool
make_plan(struct job *job, struct fsimg_error *err)
{
	if (!place_parts(&job->options, job->parts, &job->plan, err))
		return false;
	for (size_t i = 0; i < job->options.part_count; i++) {
		struct wanted_part *part = &job->parts[i];

		if (part->content != NULL &&
		    !(look_at_content(&job->plan, part, err) &&
			read_retry_all_read(part->content, err)))
			return fail_within(err, "partition %zu", i + 1);
		if (part->content != NULL)
			mention_misfit(job, i);
	}
	job->plan.seed = seed_of(job);
	return true;
}

/* On a device, so that no old table or superblock is left at the start or end of anything. */
static bool
wipe_ends(struct device *dev, struct fsimg_error *err)
{
	uint64_t length = min_u64(WIPED_BYTES, dev->size_bytes);

	return device_zero(dev, length, 0, err) &&
	    device_zero(dev, length, dev->size_bytes - length, err);
}

static bool
fill_part(const struct job *job, const struct wanted_part *part, struct fsimg_error *err)
{
	uint64_t sector_bytes = job->plan.sector_bytes;
	struct window room = window_onto(job->output.dev, part->planned->start * sector_bytes,
	    part->planned->length * sector_bytes);
	bool is_recycled = job->output.is_disk;

	if (is_recycled && room.dev.size_bytes > 0 && !wipe_ends(&room.dev, err))
		return false;
	return part->content == NULL ||
	    ((!is_recycled || device_zero(&room.dev, part->content->size_bytes, 0, err)) &&
		device_copy(part->content, &room.dev, &job->options.listener, err));
}

static bool
write_disk(struct job *job, struct fsimg_error *err)
{
	struct output *output = &job->output;
	uint64_t size_bytes = job->plan.sectors * job->plan.sector_bytes;

	if (!image_output_resize(output, size_bytes, err) ||
	    (output->is_disk && !(wipe_ends(output->dev, err) && device_barrier(output->dev, err))))
		return false;
	for (size_t i = 0; i < job->options.part_count; i++) {
		if (!fill_part(job, &job->parts[i], err) ||
		    !part_file_is_unchanged(&job->files[i], err))
			return fail_within(err, "partition %zu", i + 1);
	}

	/* The caller's own image may have grown by more than was written. */
	if ((output->is_disk && !device_barrier(output->dev, err)) ||
	    !table_write(output->dev, &job->plan, err) ||
	    !image_output_resize(output, size_bytes, err) ||
	    !image_output_commit(output, job->options.sync, err))
		return false;

	struct fsimg_error why;

	if (output->path != NULL && !undo_files_retire(output->path, &job->options.listener, &why))
		note(&job->options.listener, "an earlier journal may be in the way: %s",
		    why.message);
	return true;
}

static bool
show_parts(const struct job *job, struct fsimg_error *err)
{
	for (size_t i = 0; job->options.visit != NULL && i < job->options.part_count; i++) {
		const struct wanted_part *part = &job->parts[i];

		if (part->given.type == NULL)
			continue;

		struct partition placed = placed_as(&job->plan, part);
		struct fsimg_partition shown = {.name = placed.name,
		    .scheme = placed.scheme,
		    .type = placed.type,
		    .label = placed.label,
		    .content = part->content_name,
		    .offset_bytes = placed.offset_bytes,
		    .size_bytes = placed.size_bytes,
		    .sector_bytes = placed.sector_bytes,
		    .has_volume = part->has_volume};

		if (!job->options.visit(job->options.context, &shown, err))
			return false;
	}
	return true;
}

uint64_t
fsimg_make_disk(const char *path, const struct fsimg_disk_options *options, struct fsimg_error *err)
{
	struct job job = {.output.fd = -1};
	bool ok = copy_options(&job.options, sizeof(job.options), options, err) &&
	    open_parts(&job, path, err) && open_output(&job, path, err) && make_plan(&job, err) &&
	    (job.options.dry_run || write_disk(&job, err)) && show_parts(&job, err);

	for (size_t i = 0; job.parts != NULL && job.files != NULL && i < job.options.part_count;
	     i++) {
		device_close(job.parts[i].content);
		part_file_close(&job.files[i]);
	}
	image_output_close(&job.output);
	free(job.plan.slices);
	free(job.parts);
	free(job.files);
	return ok ? job.plan.sectors * job.plan.sector_bytes : 0;
}
