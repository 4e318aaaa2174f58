/* The life of a builder: from its options to a finished image. */
#include "api/builder.h"
#include "build/conform.h"
#include "build/demand.h"
#include "disk/wrap.h"
#include "image/formats.h"
#include "io/device/caller.h"
#include "io/undo/files.h"
#include "ufs/system.h"

#include <time.h>
#include <unistd.h>

#define MAX_PERCENT 99
#define MAX_SECTOR_BYTES (4 * KIB)
#define MAX_REQUEST (GIB * GIB)

static bool
check_options(const struct fsimg_build_options *options, struct fsimg_error *err)
{
	if (!format_table(options->format)->build->makes(options->format))
		return fail(err, FSIMG_UNSUPPORTED, "cannot make %s volumes",
		    fsimg_format_name(options->format));

	if (system_of(options->os) == NULL)
		return fail(err, FSIMG_INVALID, "there is no such system");
	if (!check_block_size("sector", options->sector_bytes, SECTOR_BYTES, MAX_SECTOR_BYTES, err))
		return false;
	if (options->free_percent > MAX_PERCENT || options->minfree_percent > MAX_PERCENT)
		return fail(
		    err, FSIMG_INVALID, "at most %d%% of a volume can be kept free", MAX_PERCENT);
	if (options->size_bytes > MAX_REQUEST || options->free_bytes > MAX_REQUEST ||
	    options->free_inodes > INT32_MAX)
		return fail(err, FSIMG_INVALID, "no volume can be that large");
	if (options->has_time && options->time < 0)
		return fail(err, FSIMG_INVALID, "a volume's own time cannot be before 1970");
	return true;
}

static void
set_time(struct build_plan *plan)
{
	struct timespec now = {0};

	if (plan->options.has_time) {
		plan->now = plan->options.time;
		plan->seed = (uint64_t)plan->now;
		return;
	}
	clock_gettime(CLOCK_REALTIME, &now);
	plan->now = now.tv_sec;
	plan->seed =
	    ((uint64_t)now.tv_sec << 30 | (uint64_t)now.tv_nsec) ^ (uint64_t)getpid() << 40;
}

static bool
take_options(
    struct fsimg_builder *builder, const struct fsimg_build_options *given, struct fsimg_error *err)
{
	struct build_plan *plan = &builder->plan;
	struct fsimg_build_options *options = &plan->options;

	builder->output.fd = -1;
	if (!copy_options(options, sizeof(*options), given, err) || !check_options(options, err) ||
	    !wrap_check(options, err))
		return false;
	if (options->bootstrap_bytes > 0)
		options->bootstrap =
		    memcpy(builder->bootstrap, options->bootstrap, options->bootstrap_bytes);
	if (options->name != NULL &&
	    (options->name = builder->name =
		    copy_text(options->name, strlen(options->name), err)) == NULL)
		return false;
	set_time(plan);
	plan->tree = &builder->tree;
	builder->intake =
	    (struct intake){.ops = format_table(options->format)->build, .plan = plan};
	return tree_init(&builder->tree, plan->now, err);
}

static uint64_t
label_bytes(const struct fsimg_build_options *options)
{
	return wrap_head_bytes(options->label) + wrap_tail_bytes(options->label);
}

static bool
take_image(struct fsimg_builder *builder, struct device *image, struct fsimg_error *err)
{
	struct build_plan *plan = &builder->plan;
	const struct fsimg_build_options *options = &plan->options;

	builder->image = image;
	if ((options->fragment_bytes != 0 && options->fragment_bytes < options->sector_bytes) ||
	    (options->block_bytes != 0 && options->block_bytes < options->sector_bytes))
		return fail(err, FSIMG_INVALID,
		    "no block or fragment can be smaller than a sector, which has %" PRIu64
		    " bytes",
		    options->sector_bytes);
	if (options->size_bytes != 0)
		plan->size_bytes =
		    max_u64(1, sub_capped(options->size_bytes, label_bytes(options)));
	plan->dev = window_open(image, wrap_head_bytes(options->label), UINT64_MAX, err);
	return plan->dev != NULL && wrap_check(options, err) &&
	    builder->intake.ops->check(plan, err);
}

void
builder_recycle(struct fsimg_builder *builder)
{
	builder->plan.is_recycled = true;
	builder->intake.disk = builder->image;
}

static bool
open_output(struct fsimg_builder *builder, const char *path, struct fsimg_error *err)
{
	struct fsimg_build_options *options = &builder->plan.options;
	struct output *output = &builder->output;

	if ((options->partition != NULL || options->image != NULL) &&
	    (options->container != NULL || options->stream_fd > 0))
		return fail(err, FSIMG_INVALID, "only a new file can be a container or a stream");
	if (options->partition != NULL)
		return (builder->partition = partition_target_open(path, options, output, err)) !=
		    NULL;
	return options->image != NULL
	    ? image_output_borrow(output, options->image->dev, options->replace, err)
	    : image_output_create(output,
		  &(struct new_image){path, options->container, options->stream_fd,
		      options->replace, options->threads, options->listener},
		  err);
}

static bool
take_output(struct fsimg_builder *builder, const char *path, struct fsimg_error *err)
{
	struct fsimg_build_options *options = &builder->plan.options;
	struct output *output = &builder->output;

	if (!open_output(builder, path, err))
		return false;
	if (options->sector_bytes == 0)
		options->sector_bytes = output->sector_bytes;
	if (options->sector_bytes < output->sector_bytes)
		return fail(err, FSIMG_INVALID, "the device's sectors have %" PRIu64 " bytes",
		    output->sector_bytes);
	if (output->is_disk && output->dev->size_bytes == 0)
		return fail(err, FSIMG_INVALID, "the device has no medium");

	if (output->is_disk && options->size_bytes == 0)
		options->size_bytes = output->dev->size_bytes;
	if (!take_image(builder, output->dev, err))
		return false;
	if (output->is_disk)
		builder_recycle(builder);

	/*
	 * ext4 would take a cut to nothing for a file being replaced, and flush it when it is
	 * closed.
	 */
	return options->size_bytes == 0 || image_output_resize(output, options->size_bytes, err);
}

struct fsimg_builder *
fsimg_build_open(
    const char *path, const struct fsimg_build_options *options, struct fsimg_error *err)
{
	struct fsimg_builder *builder = allocate(1, sizeof(*builder), err);

	if (builder == NULL ||
	    (take_options(builder, options, err) && take_output(builder, path, err)))
		return builder;
	fsimg_build_close(builder);
	return NULL;
}

struct fsimg_builder *
builder_open_on(
    struct device *image, const struct fsimg_build_options *options, struct fsimg_error *err)
{
	struct fsimg_builder *builder = allocate(1, sizeof(*builder), err);

	if (builder == NULL ||
	    (take_options(builder, options, err) && take_image(builder, image, err)))
		return builder;
	fsimg_build_close(builder);
	return NULL;
}

static bool
fail_too_small(struct fsimg_builder *builder, struct fsimg_error *err)
{
	const struct build_plan *plan = &builder->plan;
	uint64_t enough = sufficient_size(builder->intake.ops, plan);

	if (enough == 0)
		return fail(err, FSIMG_LIMIT, "no %s volume with these options can hold so much",
		    fsimg_format_name(plan->options.format));
	builder->needed_bytes = (enough + label_bytes(&plan->options)) / MIB * MIB;
	return fail(err, FSIMG_NO_SPACE,
	    "a size of %" PRIu64 " bytes is too small; %" PRIu64 "m would do",
	    plan->options.size_bytes, builder->needed_bytes / MIB);
}

/* A partition is as well aligned at its end as at its start. */
static uint64_t
image_bytes(const struct fsimg_build_options *options, const struct volume *vol)
{
	if (options->size_bytes != 0)
		return options->size_bytes;
	return round_up(vol->size_bytes, max_u64(1, wrap_head_bytes(options->label))) +
	    label_bytes(options);
}

static bool
store_tree(struct fsimg_builder *builder, struct fsimg_error *err)
{
	struct intake *intake = &builder->intake;
	struct fsimg_build_summary *summary = &builder->summary;

	if (!tree_seal(&builder->tree, summary, err) || !intake_finish(intake, err))
		return false;
	if (intake->is_full)
		return fail_too_small(builder, err);

	const struct volume *vol = intake->target->vol;

	if (!tree_conform(&builder->plan, vol, &summary->warnings, err))
		return false;
	if (!intake->ops->finish(intake->target, summary, err))
		return err->code == FSIMG_NO_SPACE && fail_too_small(builder, err);
	summary->volume_bytes = vol->size_bytes;
	summary->image_bytes = image_bytes(&builder->plan.options, vol);
	summary->block_bytes = vol->block_bytes;
	summary->fragment_bytes = vol->frag_bytes;
	return wrap_volume(builder->image, summary->image_bytes, &builder->plan.options, vol,
	    builder->plan.seed, err);
}

/* The image is made, whatever becomes of this. */
static void
retire_journals(const char *path, const struct fsimg_listener *listener)
{
	struct fsimg_error why;

	if (path != NULL && !undo_files_retire(path, listener, &why))
		note(listener, "an earlier journal may be in the way: %s", why.message);
}

const struct fsimg_build_summary *
fsimg_build_finish(struct fsimg_builder *builder, struct fsimg_error *err)
{
	struct output *output = &builder->output;

	if (!builder_step(builder, err) || !store_tree(builder, err))
		return NULL;
	if (builder->partition != NULL)
		return partition_target_fill(builder->partition, output->dev,
			   builder->summary.image_bytes, &builder->plan.options.listener, err)
		    ? &builder->summary
		    : NULL;
	if (output->dev != NULL &&
	    !(image_output_resize(output, builder->summary.image_bytes, err) &&
		image_output_commit(output, builder->plan.options.sync, err)))
		return NULL;
	builder->is_made = true;
	retire_journals(output->path, &builder->plan.options.listener);
	return &builder->summary;
}

uint64_t
fsimg_build_size_needed(const struct fsimg_builder *builder)
{
	return builder->needed_bytes;
}

void
fsimg_build_close(struct fsimg_builder *builder)
{
	if (builder == NULL)
		return;
	if (builder->output.is_disk && builder->output.replace && builder->intake.target != NULL &&
	    !builder->is_made)
		note(&builder->plan.options.listener,
		    "what the device held before is gone, and it holds no whole volume now");
	intake_close(&builder->intake);
	device_close(builder->plan.dev);
	image_output_close(&builder->output);
	partition_target_close(builder->partition);
	map_free(&builder->amendments.by_node);
	tree_free(&builder->tree);
	free(builder->name);
	free(builder);
}
