/* Putting a volume into a file that holds more, with the guards of any other change. */
#include "api/handles.h"
#include "image/stack.h"
#include "image/survey.h"
#include "io/device/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <fsimg/mkdisk.h>
#include <unistd.h>

static const struct fsimg_listener nobody;

static bool
create_if_missing(const char *path, struct fsimg_error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	return (fd >= 0 ? close(fd) == 0 : errno == EEXIST) ||
	    fail_errno(err, FSIMG_IO, "cannot create");
}

static bool
check_bounds(struct device *disk, uint64_t start, uint64_t end, struct fsimg_error *err)
{
	partition_list table = {0};
	bool ok = survey_table(disk, &nobody, &table, err);

	for (size_t i = 0; ok && i < table.count; i++) {
		const struct partition *part = &table.items[i];
		uint64_t bound = part->offset_bytes + part->size_bytes;

		if (part->offset_bytes <= start && start < bound && end > bound)
			ok = fail(err, FSIMG_NO_SPACE,
			    "the volume would go %" PRIu64 " bytes past the end of partition %s",
			    end - bound, part->name);
	}
	free(table.items);
	return ok;
}

static bool
copy_in(struct device *disk, uint64_t start, struct device *content, struct fsimg_error *err)
{
	if (!fits_within(start, content->size_bytes, INT64_MAX))
		return fail(err, FSIMG_INVALID, "no file can be that large");

	uint64_t end = start + content->size_bytes;

	if (!check_bounds(disk, start, end, err) ||
	    (end > disk->size_bytes && !device_resize(disk, end, err)))
		return false;

	struct window room = window_onto(disk, start, content->size_bytes);

	return device_zero(&room.dev, content->size_bytes, 0, err) &&
	    device_copy(content, &room.dev, &nobody, err) && device_barrier(disk, err);
}

bool
fsimg_copy_to_offset(
    const char *path, uint64_t offset_bytes, struct fsimg_image *content, struct fsimg_error *err)
{
	struct image_request request = {.path = path, .use = IMAGE_WRITE, .listener = &nobody};
	struct image_stack stack = {0};
	bool ok = create_if_missing(path, err) && image_stack_open(&stack, &request, err) &&
	    image_stack_is_settled(&stack, NULL, err) &&
	    copy_in(stack.content, offset_bytes, content->dev, err);

	image_stack_close(&stack);
	return ok;
}
