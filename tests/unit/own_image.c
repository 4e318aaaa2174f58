/* The public interface on images that the caller keeps: memory, callbacks and a descriptor. */
#include "base/arith.h"
#include "base/memory.h"
#include "support/memory_device.h"
#include "support/suite.h"

#include <fcntl.h>
#include <fsimg/check.h>
#include <fsimg/edit.h>
#include <fsimg/export.h>
#include <fsimg/extract.h>
#include <stdio.h>
#include <string.h>

static const enum fsimg_format formats_tried[] = {FSIMG_LFS32, FSIMG_UFS2};
static const char content[] = "kept by the caller";

struct store {
	uint8_t *bytes;
	uint64_t size_bytes, bad_offset;
	unsigned unflushed;
};

static bool
store_read(void *context, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	const struct store *store = context;

	ck_assert(offset + length <= store->size_bytes);
	if (store->bad_offset != 0 && store->bad_offset - offset < length)
		return fail(err, FSIMG_IO, "a bad sector");
	memcpy(buffer, store->bytes + offset, length);
	return true;
}

static bool
store_write(
    void *context, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct store *store = context;

	(void)err;
	ck_assert(offset + length <= store->size_bytes);
	memcpy(store->bytes + offset, data, length);
	store->unflushed++;
	return true;
}

static bool
store_flush(void *context, struct fsimg_error *err)
{
	(void)err;
	((struct store *)context)->unflushed = 0;
	return true;
}

static bool
store_resize(void *context, uint64_t size_bytes, struct fsimg_error *err)
{
	struct store *store = context;
	uint8_t *bytes = allocate(1, size_bytes, err);

	if (bytes == NULL)
		return false;
	if (store->bytes != NULL)
		memcpy(bytes, store->bytes, min_u64(size_bytes, store->size_bytes));
	free(store->bytes);
	store->bytes = bytes;
	store->size_bytes = size_bytes;
	return true;
}

static struct fsimg_image *
image_on(struct store *store)
{
	struct fsimg_io io = {sizeof(io), store, store->size_bytes, store_read, store_write,
	    store_flush, store_resize};
	struct fsimg_image *image = fsimg_image_from_io(&io, &error);

	ok(image != NULL);
	return image;
}

static void
build_in(struct fsimg_image *image, enum fsimg_format format)
{
	struct fsimg_build_options options = {
	    .size = sizeof(options), .format = format, .has_time = true, .image = image};
	struct fsimg_build_entry entry = {.size = sizeof(entry),
	    .path = "f",
	    .type = FSIMG_REGULAR,
	    .size_bytes = sizeof(content)};
	struct fsimg_builder *builder = fsimg_build_open(NULL, &options, &error);

	ok(builder != NULL && fsimg_build_add(builder, &entry, &error) &&
	    fsimg_build_write(builder, content, sizeof(content), 0, &error) &&
	    fsimg_build_finish(builder, &error) != NULL);
	fsimg_build_close(builder);
}

static struct fsimg_volume *
open_in(struct fsimg_image *image)
{
	struct fsimg_open_options options = {.size = sizeof(options), .image = image};

	return fsimg_open(NULL, &options, &error);
}

static void
refuse_problem(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	ck_assert_msg(problem->kind->severity == FSIMG_NOTE, "%s", problem->message);
}

/* Returns where the content lies. */
static uint64_t
expect_file(struct fsimg_image *image, const char *path)
{
	struct fsimg_check_options checking = {.size = sizeof(checking), .found = refuse_problem};
	struct fsimg_volume *volume = open_in(image);
	struct fsimg_file *file =
	    volume == NULL ? NULL : fsimg_file_open(volume, path, false, &error);
	char found[sizeof(content)];
	struct fsimg_span span = {0};

	ok(file != NULL && fsimg_read(file, found, sizeof(found), 0, NULL, &error) &&
	    fsimg_span_at(file, 0, &span) && fsimg_check(volume, &checking, &error));
	ck_assert_str_eq(found, content);
	fsimg_file_close(file);
	ok(fsimg_finish(volume, &error));
	return span.disk_offset;
}

static bool
rename_it(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	(void)context;
	return fsimg_edit_rename(editor, "f", "g", err);
}

static bool
edit_in(struct fsimg_image *image)
{
	struct fsimg_open_options which = {.size = sizeof(which), .image = image};
	struct fsimg_change_options how = {.size = sizeof(how), .journal = FSIMG_JOURNAL_NONE};
	struct fsimg_change *change = fsimg_change_open(NULL, &which, &how, &error);
	struct fsimg_editor *editor = change == NULL ? NULL : fsimg_edit_open(change, &error);
	bool done = editor != NULL && fsimg_edit_transact(editor, rename_it, NULL, &error) &&
	    fsimg_change_finish(change, &error);

	fsimg_edit_close(editor);
	fsimg_change_close(change);
	return done;
}

START_TEST(callbacks_and_a_descriptor_get_the_same_image)
{
	struct store store = {0};
	FILE *file = tmpfile();
	struct fsimg_image *own = image_on(&store),
			   *hosts = fsimg_image_from_fd(fileno(file), &error);
	uint8_t *written;

	build_in(own, formats_tried[_i]);
	build_in(hosts, formats_tried[_i]);
	written = allocate(1, store.size_bytes + 1, &error);
	rewind(file);
	ck_assert(fread(written, 1, store.size_bytes + 1, file) == store.size_bytes);
	ck_assert(memcmp(written, store.bytes, store.size_bytes) == 0);
	ok(edit_in(own) && edit_in(hosts));
	ck_assert(store.unflushed == 0);
	expect_file(own, "g");
	expect_file(hosts, "g");
	fails_with(FSIMG_EXISTS,
	    fsimg_build_open(NULL,
		&(struct fsimg_build_options){
		    .size = sizeof(struct fsimg_build_options), .image = own},
		&error) != NULL);
	expect_file(own, "g");
	fsimg_image_close(own);
	fsimg_image_close(hosts);
	fclose(file);
	free(written);
	free(store.bytes);
}
END_TEST

START_TEST(a_descriptor_that_appends_is_not_written_to)
{
	FILE *file = tmpfile();
	struct fsimg_image *image = fsimg_image_from_fd(fileno(file), &error);

	build_in(image, FSIMG_UFS2);
	fsimg_image_close(image);
	ck_assert(fcntl(fileno(file), F_SETFL, O_APPEND) == 0);
	image = fsimg_image_from_fd(fileno(file), &error);
	fails_with(FSIMG_UNSUPPORTED, edit_in(image));
	expect_file(image, "f");
	fsimg_image_close(image);
	fclose(file);
	fails_with(FSIMG_INVALID, fsimg_image_from_memory(NULL, MIB, false, &error) != NULL);
}
END_TEST

START_TEST(memory_is_written_only_if_it_is_writable)
{
	uint8_t *bytes = allocate(16, MIB, &error);
	struct fsimg_image *writable = fsimg_image_from_memory(bytes, 16 * MIB, true, &error);
	struct fsimg_image *read_only = fsimg_image_from_memory(bytes, 16 * MIB, false, &error);

	fails_with(FSIMG_NOT_A_VOLUME, open_in(read_only) != NULL);
	ck_assert(fsimg_error_advice(&error).code == FSIMG_ADVISE_BUILD);
	build_in(writable, formats_tried[_i]);
	fails_with(FSIMG_UNSUPPORTED, edit_in(read_only));
	ck_assert(fsimg_error_advice(&error).code == FSIMG_ADVISE_NOTHING);
	expect_file(read_only, "f");
	ok(edit_in(writable));
	expect_file(read_only, "g");
	fsimg_image_close(writable);
	fsimg_image_close(read_only);
	free(bytes);
}
END_TEST

START_TEST(a_caller_that_asks_for_no_losses_still_hears_of_one)
{
	struct store store = {0};
	struct fsimg_image *image = image_on(&store);
	FILE *out = tmpfile();

	build_in(image, FSIMG_UFS2);
	store.bad_offset = expect_file(image, "f");

	struct fsimg_volume *volume = open_in(image);
	struct fsimg_file *file = fsimg_file_open(volume, "f", false, &error);
	struct fsimg_exporter *exporter = fsimg_export_open(fileno(out), NULL, &error);

	ok(file != NULL && fsimg_export_tree(exporter, volume, "/f", file, &error));
	fails_with(FSIMG_DAMAGED, fsimg_export_finish(exporter, &error) != NULL);
	ck_assert(strstr(error.message, "/f: a bad sector") != NULL);
	fails_with(FSIMG_INVALID,
	    fsimg_extract(
		volume, &(struct fsimg_tree){"/../f", file}, 1, "/nowhere/x", NULL, &error));
	fsimg_export_close(exporter);
	fsimg_file_close(file);
	fails_with(FSIMG_UNREADABLE, fsimg_finish(volume, &error));
	ck_assert(fsimg_error_advice(&error).code == FSIMG_ADVISE_RESCUE);
	fsimg_image_close(image);
	fclose(out);
	free(store.bytes);
}
END_TEST

START_TEST(a_device_that_cannot_write_keeps_writes_from_the_one_below)
{
	static const struct device_ops only_reads = {0};
	struct device *below = memory_device(MIB), above = {&only_reads, below, MIB};
	uint8_t byte = 1;

	fails_with(FSIMG_UNSUPPORTED, device_write(&above, &byte, 1, 0, &error));
	fails_with(FSIMG_UNSUPPORTED, device_zero(&above, 1, 0, &error));
	ok(device_read(&above, &byte, 1, 0, &error));
	ck_assert(byte == 0);
	device_close(below);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(
	    cases, callbacks_and_a_descriptor_get_the_same_image, 0, COUNT_OF(formats_tried));
	tcase_add_loop_test(
	    cases, memory_is_written_only_if_it_is_writable, 0, COUNT_OF(formats_tried));
	tcase_add_test(cases, a_descriptor_that_appends_is_not_written_to);
	tcase_add_test(cases, a_caller_that_asks_for_no_losses_still_hears_of_one);
	tcase_add_test(cases, a_device_that_cannot_write_keeps_writes_from_the_one_below);
}
