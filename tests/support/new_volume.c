#include "support/new_volume.h"

#include "api/builder.h"
#include "api/handles.h"
#include "support/memory_device.h"
#include "support/suite.h"

#include <fsimg/check.h>

#define FITTED_LIMIT_BYTES (2 * GIB)

struct fsimg_build_options
variant_options(int variant, uint64_t size_bytes)
{
	static const enum fsimg_format formats[] = {
	    FSIMG_LFS32, FSIMG_LFS64, FSIMG_UFS1, FSIMG_UFS2, FSIMG_UFS2EA};

	return (struct fsimg_build_options){.size = sizeof(struct fsimg_build_options),
	    .format = formats[variant / 2],
	    .big_endian = variant % 2,
	    .size_bytes = size_bytes,
	    .has_time = true,
	    .time = NEW_VOLUME_TIME};
}

struct new_volume
new_volume_begin(const struct fsimg_build_options *options)
{
	struct new_volume volume = {
	    .dev =
		memory_device(options->size_bytes == 0 ? FITTED_LIMIT_BYTES : options->size_bytes)};

	ok((volume.builder = builder_open_on(volume.dev, options, &error)) != NULL);
	return volume;
}

void
new_volume_file(struct new_volume *volume, const char *path, uint64_t size_bytes, uint64_t seed)
{
	struct fsimg_build_entry entry = {
	    .size = sizeof(entry), .path = path, .type = FSIMG_REGULAR, .size_bytes = size_bytes};
	void *data = allocate(size_bytes, 1, &error);

	ok(data != NULL);
	random_fill(&seed, data, size_bytes);
	ok(fsimg_build_add(volume->builder, &entry, &error));
	ok(fsimg_build_write(volume->builder, data, size_bytes, 0, &error));
	free(data);
}

struct device *
new_volume_end(struct new_volume *volume)
{
	const struct fsimg_build_summary *summary = fsimg_build_finish(volume->builder, &error);

	ok(summary != NULL);
	volume->summary = *summary;
	volume->dev->size_bytes = summary->image_bytes;
	fsimg_build_close(volume->builder);
	volume->builder = NULL;
	return volume->dev;
}

struct device *
empty_volume(int variant, uint64_t size_bytes)
{
	struct fsimg_build_options options = variant_options(variant, size_bytes);
	struct new_volume volume = new_volume_begin(&options);

	return new_volume_end(&volume);
}

static void
refuse_problem(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	ck_abort_msg("%s: %s", problem->kind->id, problem->message);
}

void
assert_flawless(struct device *dev)
{
	struct fsimg_open_options opening = {.size = sizeof(opening), .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {
	    .size = sizeof(checking), .found = refuse_problem, .read_data = true};
	struct fsimg_volume *volume = handle_open(dev, &opening, &error);

	ok(volume != NULL);
	ok(fsimg_check(volume, &checking, &error));
	fsimg_close(volume);
}
