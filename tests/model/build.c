/* Random streams of entries, built at random geometries, read back against a plain model. */
#include "api/builder.h"
#include "api/handles.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"

#include <stdio.h>

#define NAMES 120
#define FOLDERS 6
#define MAX_STEPS 300
#define MAX_RUNS 3
#define MAX_RUN_BYTES (600 * KIB)

/* A file is a few runs of random bytes, with holes between them. */
struct content {
	uint64_t size_bytes, seed;
	size_t run_count;
	struct fsimg_range runs[MAX_RUNS];
};

struct model {
	uint64_t seed;
	struct content contents[MAX_STEPS];
	const struct content *names[NAMES];
	uint8_t expected[MAX_RUN_BYTES], actual[MAX_RUN_BYTES];
};

static const char *
path_of(size_t name, char path[300])
{
	snprintf(path, 300, "d%zu/e%zu/%0*zu", name % FOLDERS, name % 4, (int)(name * 2), name);
	return path;
}

/* Small far more often than large. */
static uint64_t
random_scale(uint64_t *seed, uint64_t limit)
{
	return random_below(seed, 1 + (limit >> random_below(seed, log2_u64(limit))));
}

static struct content
random_content(uint64_t *seed)
{
	bool sparse = random_below(seed, 6) == 0;
	struct content content = {.seed = random_below(seed, UINT32_MAX),
	    .run_count = sparse ? random_below(seed, MAX_RUNS + 1) : 1};

	for (size_t i = 0; i < content.run_count; i++) {
		content.runs[i].offset =
		    content.size_bytes + (sparse ? random_scale(seed, 512 * MIB) : 0);
		content.runs[i].length = random_scale(seed, MAX_RUN_BYTES);
		content.size_bytes = content.runs[i].offset + content.runs[i].length;
	}
	content.size_bytes += sparse ? random_scale(seed, 256 * MIB) : 0;
	return content;
}

static void
fill_run(struct model *model, const struct content *content, size_t run)
{
	uint64_t seed = content->seed + run;

	random_fill(&seed, model->expected, content->runs[run].length);
}

static void
write_content(struct fsimg_builder *builder, struct model *model, const struct content *content,
    uint64_t most_bytes)
{
	for (size_t i = 0; i < content->run_count; i++) {
		const struct fsimg_range *run = &content->runs[i];

		fill_run(model, content, i);
		for (uint64_t at = 0; at < run->length; at += most_bytes)
			ok(fsimg_build_write(builder, model->expected + at,
			    min_u64(most_bytes, run->length - at), run->offset + at, &error));
	}
}

/* Each step adds a file or a hard link, often over a name that is taken. */
static void
feed(struct fsimg_builder *builder, struct model *model, uint64_t most_bytes)
{
	uint64_t seed = model->seed, steps = random_below(&seed, MAX_STEPS);

	memset(model->names, 0, sizeof(model->names));
	for (size_t step = 0; step < steps; step++) {
		size_t name = random_below(&seed, NAMES), other = random_below(&seed, 8 * NAMES);
		char path[300], target[300];
		struct fsimg_build_entry entry = {
		    .size = sizeof(entry), .path = path_of(name, path), .type = FSIMG_REGULAR};

		if (other < NAMES && model->names[other] != NULL) {
			entry.hard_link = path_of(other, target);
			model->names[name] = model->names[other];
			ok(fsimg_build_add(builder, &entry, &error));
			continue;
		}
		model->contents[step] = random_content(&seed);
		model->names[name] = &model->contents[step];
		entry.size_bytes = model->contents[step].size_bytes;
		ok(fsimg_build_add(builder, &entry, &error));
		write_content(builder, model, &model->contents[step], most_bytes);
	}
}

/* Holes take no space, so all the data outside the runs is a few blocks of zeros. */
static void
compare_holes(struct model *model, const struct fsimg_file *file, uint64_t start, uint64_t end)
{
	struct fsimg_span span;

	for (uint64_t at = start; at < end; at += span.length) {
		ok(fsimg_span_at(file, at, &span));
		span.length = min_u64(span.length, end - at);
		if (span.kind == FSIMG_SPAN_HOLE)
			continue;
		ok(span.length <= 2 * MAX_BLOCK_BYTES);
		ok(fsimg_read(file, model->actual, span.length, at, NULL, &error));
		ok(all_zero(model->actual, span.length));
	}
}

static void
compare_file(struct model *model, const struct fsimg_file *file, const struct content *content)
{
	uint64_t at = 0, links = 0;
	struct fsimg_span last;

	for (size_t i = 0; i < NAMES; i++)
		links += model->names[i] == content;
	ok(fsimg_stat(file)->nlink == links && fsimg_stat(file)->size_bytes == content->size_bytes);
	for (size_t i = 0; i < content->run_count; i++) {
		const struct fsimg_range *run = &content->runs[i];

		compare_holes(model, file, at, run->offset);
		fill_run(model, content, i);
		ok(fsimg_read(file, model->actual, run->length, run->offset, NULL, &error));
		ok(memcmp(model->actual, model->expected, run->length) == 0);
		at = run->offset + run->length;
	}
	compare_holes(model, file, at, content->size_bytes);
	ok(content->size_bytes == 0 ||
	    (fsimg_span_at(file, content->size_bytes - 1, &last) && last.kind == FSIMG_SPAN_DATA));
}

static void
compare_volume(struct model *model, struct device *dev)
{
	struct fsimg_volume *volume = handle_open(dev, NULL, &error);

	ok(volume != NULL);
	for (size_t name = 0; name < NAMES; name++) {
		char path[300];
		struct fsimg_file *file =
		    fsimg_file_open(volume, path_of(name, path), false, &error);

		ok((file != NULL) == (model->names[name] != NULL));
		if (file != NULL)
			compare_file(model, file, model->names[name]);
		fsimg_file_close(file);
	}
	fsimg_close(volume);
	assert_flawless(dev);
}

static struct fsimg_build_options
random_options(int round)
{
	struct fsimg_build_options options = variant_options(round % VARIANT_COUNT, 0);
	uint64_t seed = (uint64_t)round;

	if (random_below(&seed, 3) == 0)
		return options;
	options.block_bytes = 4 * KIB << random_below(&seed, 5);
	options.fragment_bytes = options.block_bytes >> random_below(&seed, 4);
	if (fsimg_is_lfs(options.format)) {
		options.fragment_bytes = min_u64(options.fragment_bytes, 8 * KIB);
		options.segment_bytes =
		    32 * KIB + 4 * options.block_bytes + random_scale(&seed, 6 * MIB);
	}
	options.free_percent = (uint32_t)random_scale(&seed, 50);
	return options;
}

static struct model *
new_model(int round)
{
	struct model *model = allocate(1, sizeof(*model), &error);

	ok(model != NULL);
	model->seed = (uint64_t)round * 7919 + 1;
	return model;
}

static struct device *
build(struct model *model, const struct fsimg_build_options *options, uint64_t most_bytes)
{
	struct new_volume volume = new_volume_begin(options);

	feed(volume.builder, model, most_bytes);
	return new_volume_end(&volume);
}

static bool
has_same_bytes(struct device *one, struct device *other)
{
	uint8_t bytes[2][64 * KIB];

	for (uint64_t at = 0; at < one->size_bytes; at += sizeof(bytes[0])) {
		size_t length = min_u64(sizeof(bytes[0]), one->size_bytes - at);

		ok(device_read(one, bytes[0], length, at, &error) &&
		    device_read(other, bytes[1], length, at, &error));
		if (memcmp(bytes[0], bytes[1], length) != 0)
			return false;
	}
	return true;
}

START_TEST(fitted_volume_holds_the_model_however_it_is_fed)
{
	struct fsimg_build_options options = random_options(_i);
	struct model *model = new_model(_i);
	struct device *dev = build(model, &options, MAX_RUN_BYTES);

	compare_volume(model, dev);
	options.threads = 1;

	struct device *again = build(model, &options, 3001);

	ck_assert_uint_eq(dev->size_bytes, again->size_bytes);
	ck_assert(has_same_bytes(dev, again));
	device_close(dev);
	device_close(again);
	free(model);
}
END_TEST

START_TEST(size_offered_for_one_too_small_is_enough)
{
	struct fsimg_build_options options = random_options(_i);
	struct model *model = new_model(_i);
	uint64_t seed = (uint64_t)_i, megabytes;

	options.size_bytes = 1 + random_scale(&seed, 24 * MIB);

	struct new_volume volume = new_volume_begin(&options);

	feed(volume.builder, model, MAX_RUN_BYTES);
	if (fsimg_build_finish(volume.builder, &error) == NULL) {
		ok(error.code == FSIMG_NO_SPACE);
		ok(sscanf(error.message, "a size of %*u bytes is too small; %" SCNu64 "m would do",
		       &megabytes) == 1);
		options.size_bytes = megabytes * MIB;
	}
	fsimg_build_close(volume.builder);
	device_close(volume.dev);

	struct device *dev = build(model, &options, MAX_RUN_BYTES);

	ck_assert_uint_eq(dev->size_bytes, options.size_bytes);
	compare_volume(model, dev);
	device_close(dev);
	free(model);
}
END_TEST

SUITE(cases)
{
	const char *asked = getenv("BUILD_ROUNDS");
	int rounds = asked == NULL ? 2 * VARIANT_COUNT : atoi(asked);

	tcase_add_loop_test(cases, fitted_volume_holds_the_model_however_it_is_fed, 0, rounds);
	tcase_add_loop_test(cases, size_offered_for_one_too_small_is_enough, 0, rounds);
}
