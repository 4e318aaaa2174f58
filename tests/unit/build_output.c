/* How a new image reaches its file or its disk, and what a failure leaves. */
#include "api/builder.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"
#include "support/tree.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DISK_BYTES (48 * MIB)

static char folder[32], image[64];

static void
make_folder(void)
{
	snprintf(folder, sizeof(folder), "build-XXXXXX");
	ck_assert(mkdtemp(folder) != NULL);
	snprintf(image, sizeof(image), "%s/new.img", folder);
}

/* Fails if anything but the image is there. */
static void
remove_folder(void)
{
	unlink(image);
	ck_assert(rmdir(folder) == 0);
}

static void
make_rival(void)
{
	FILE *file = fopen(image, "w");

	ck_assert(file != NULL && fputs("rival", file) >= 0 && fclose(file) == 0);
	ck_assert(chmod(image, 0600) == 0);
}

static struct stat
image_status(void)
{
	struct stat status;

	ck_assert(stat(image, &status) == 0);
	return status;
}

START_TEST(file_that_appears_meanwhile_is_not_replaced)
{
	make_folder();

	struct fsimg_builder *builder = fsimg_build_open(image, NULL, &error);

	ok(builder != NULL);
	ck_assert(access(image, F_OK) != 0);
	make_rival();
	fails_with(FSIMG_EXISTS, fsimg_build_finish(builder, &error));
	fsimg_build_close(builder);
	ck_assert_int_eq(image_status().st_size, 5);
	remove_folder();
}
END_TEST

START_TEST(replacement_waits_for_the_finish_and_keeps_the_mode)
{
	struct fsimg_build_options options = {
	    .size = sizeof(options), .replace = true, .sync = true, .size_bytes = DISK_BYTES};

	make_folder();
	make_rival();

	struct fsimg_builder *builder = fsimg_build_open(image, &options, &error);

	ok(builder != NULL);
	ck_assert_int_eq(image_status().st_size, 5);
	ok(fsimg_build_finish(builder, &error) != NULL);
	fsimg_build_close(builder);
	ck_assert_int_eq(image_status().st_size, DISK_BYTES);
	ck_assert_int_eq(image_status().st_mode & 0777, 0600);
	remove_folder();
}
END_TEST

START_TEST(misuse_is_refused_and_ends_the_builder)
{
	struct fsimg_build_options options = variant_options(0, 0);
	struct fsimg_build_entry entry = {
	    .size = sizeof(entry), .path = "file", .type = FSIMG_REGULAR, .size_bytes = 10};
	struct new_volume made = new_volume_begin(&options);

	ok(fsimg_build_add(made.builder, &entry, &error));
	ok(fsimg_build_write(made.builder, "abc", 3, 4, &error));
	fails_with(
	    FSIMG_INVALID, fsimg_build_write(made.builder, "abc", 3, _i == 0 ? 6 : 8, &error));
	fails_with(FSIMG_INVALID, fsimg_build_finish(made.builder, &error));
	fsimg_build_close(made.builder);
	device_close(made.dev);
}
END_TEST

/* More than is held back, so that the writing thread has work. */
static bool
feed(struct fsimg_builder *builder)
{
	static const uint8_t data[MIB] = {1, 2, 3};
	char path[32];

	for (unsigned i = 0; i < 24; i++) {
		struct fsimg_build_entry entry = {.size = sizeof(entry),
		    .path = path,
		    .type = FSIMG_REGULAR,
		    .size_bytes = i % 2 ? sizeof(data) : i * 100};

		snprintf(path, sizeof(path), "%u/%u", i % 2, i);
		if (!fsimg_build_add(builder, &entry, &error) ||
		    !fsimg_build_write(builder, data, entry.size_bytes, 0, &error))
			return false;
	}
	return fsimg_build_finish(builder, &error) != NULL;
}

static char *
tree_built_over(int variant, uint8_t junk)
{
	struct fsimg_build_options options = variant_options(variant, DISK_BYTES);
	struct new_volume made = new_volume_begin(&options);

	memset(memory_device_bytes(made.dev), junk, DISK_BYTES);
	builder_recycle(made.builder);
	ok(feed(made.builder));
	fsimg_build_close(made.builder);
	assert_flawless(made.dev);
	ck_assert(all_zero(memory_device_bytes(made.dev), 8 * KIB));

	char *tree = tree_of_device(made.dev);

	device_close(made.dev);
	return tree;
}

START_TEST(what_a_disk_held_does_not_show_through)
{
	char *fresh = tree_built_over(_i, 0), *used = tree_built_over(_i, 0xa5);

	assert_same_tree(fresh, used);
	free(fresh);
	free(used);
}
END_TEST

struct failing_device {
	struct device dev;
	_Atomic int writes_left; /* only the one that finds this at 0 fails */
};

static bool
failing_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (((struct failing_device *)dev)->writes_left-- != 0)
		return device_write(dev->below, data, length, offset, err);
	error_set(err, FSIMG_IO, "the write failed");
	return false;
}

START_TEST(every_failed_write_is_reported)
{
	static const struct device_ops ops = {.write = failing_write, .zero = device_pass_zero};
	struct fsimg_build_options options = variant_options(_i * 6, 0);
	struct failing_device failing = {{&ops, memory_device(DISK_BYTES * 2), DISK_BYTES * 2}, 0};
	int writes = 0;

	options.label = FSIMG_WRAP_GPT;
	for (bool done = false; !done; writes++) {
		struct fsimg_builder *builder = builder_open_on(&failing.dev, &options, &error);

		failing.writes_left = writes;
		ok(builder != NULL);
		done = feed(builder);
		fsimg_build_close(builder);
		ok(done ? failing.writes_left >= 0 : error.code == FSIMG_IO);
	}
	ck_assert_int_gt(writes, 12);
	device_close(failing.dev.below);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, file_that_appears_meanwhile_is_not_replaced);
	tcase_add_test(cases, replacement_waits_for_the_finish_and_keeps_the_mode);
	tcase_add_loop_test(cases, misuse_is_refused_and_ends_the_builder, 0, 2);
	tcase_add_loop_test(cases, what_a_disk_held_does_not_show_through, 0, VARIANT_COUNT);
	tcase_add_loop_test(cases, every_failed_write_is_reported, 0, 2);
}
