/* A virtual machine's disk as a device. */
#include "base/arith.h"
#include "image/stack.h"
#include "io/host/new_image.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* False where there is no qemu to make it. */
static bool
make_disk(const char *path)
{
	struct output output;
	bool is_made = image_output_create(&output, &(struct new_image){.path = path}, &error) &&
	    image_output_resize(&output, 2 * MIB, &error) &&
	    device_write(output.dev, "kept", 4, MIB - 3, &error) &&
	    image_output_commit(&output, false, &error);

	image_output_close(&output);
	ok(is_made || error.code == FSIMG_UNSUPPORTED);
	if (!is_made)
		printf("# skipped: %s\n", error.message);
	return is_made;
}

START_TEST(a_qcow2_grows_and_shrinks)
{
	char folder[] = "/tmp/virtual-XXXXXX", path[64], text[5] = "";
	struct image_stack stack;

	ok(mkdtemp(folder) != NULL);
	snprintf(path, sizeof(path), "%s/disk.qcow2", folder);
	if (make_disk(path)) {
		ok(image_stack_open(
		    &stack, &(struct image_request){.path = path, .use = IMAGE_WRITE}, &error));
		ok(device_resize(stack.content, 8 * GIB, &error));
		ok(device_write(stack.content, "last", 4, 8 * GIB - 4, &error));
		ck_assert_uint_gt(device_next_data(stack.content, 2 * MIB), 7 * GIB);
		fails_with(FSIMG_INVALID, device_resize(stack.content, MIB + 1, &error));
		ok(device_resize(stack.content, 3 * MIB, &error));
		image_stack_close(&stack);

		ok(image_stack_open(
		    &stack, &(struct image_request){.path = path, .use = IMAGE_PEEK}, &error));
		ck_assert_uint_eq(stack.reader->size_bytes, 3 * MIB);
		ok(device_read(stack.reader, text, 4, MIB - 3, &error));
		ck_assert_str_eq(text, "kept");
		fails_with(FSIMG_UNSUPPORTED, device_resize(stack.content, MIB, &error));
		image_stack_close(&stack);
		unlink(path);
	}
	rmdir(folder);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, a_qcow2_grows_and_shrinks);
}
