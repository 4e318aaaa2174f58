#include "image/part_file.h"

#include "image/stack.h"
#include "image/survey.h"
#include "io/container/split.h"
#include "io/host/lock.h"
#include "os/disk.h"
#include "os/file.h"
#include "os/mounts.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool
is_at(const struct stat *file, const char *path)
{
	struct stat other;

	return path != NULL && stat(path, &other) == 0 && host_is_same_file(file, &other);
}

/* The claim also stops the new disk from being the one that this is a partition of. */
static bool
claim(struct part_file *file, const char *path, struct fsimg_error *err)
{
	if (!host_is_disk(path, &file->as_opened))
		return true;
	file->claim_fd = host_claim_disk(path, O_RDONLY, err);
	file->is_claimed = file->claim_fd >= 0;
	return file->is_claimed;
}

/* Its bytes are not those of the image in it. FreeBSD does mount a partition that holds a uzip. */
static bool
refuse_container(struct device *file, const char *path, struct fsimg_error *err)
{
	const struct container *kind = container_identify(file);
	struct device *joined;

	if (!split_open(&(struct unpacking){.file = file, .path = path}, &joined, err))
		return false;
	if (joined != NULL) {
		device_close(joined);
		return fail(
		    err, FSIMG_UNSUPPORTED, "it is split into several files; join them first");
	}
	return kind == NULL || strcmp(kind->name, "uzip") == 0 ||
	    (kind->family == CONTAINER_COMPRESSED && primary_at(file, 0).is_sound) ||
	    fail(err, FSIMG_UNSUPPORTED, "it is %s; make a raw image of it first", kind->what);
}

bool
part_file_open(
    struct part_file *file, const char *path, const char *disk_path, struct fsimg_error *err)
{
	if ((file->dev = file_device_open(path, false, err)) == NULL)
		return false;
	if (fstat(file_device_fd(file->dev), &file->as_opened) != 0)
		return fail_errno(err, FSIMG_IO, "cannot read");
	if (is_at(&file->as_opened, disk_path))
		return fail(err, FSIMG_INVALID, "it is the disk itself; give that another name");
	if (!lock_shared(file->dev))
		return fail(err, FSIMG_BUSY, "it is locked: another program is changing it");
	return claim(file, path, err) && refuse_container(file->dev, path, err) &&
	    image_stack_is_settled(&(struct image_stack){.path = path}, NULL, err);
}

void
part_file_close(struct part_file *file)
{
	device_close(file->dev);
	if (file->is_claimed)
		close(file->claim_fd);
}

bool
part_file_is_unchanged(const struct part_file *file, struct fsimg_error *err)
{
	return !S_ISREG(file->as_opened.st_mode) ||
	    host_file_is_unchanged(file_device_fd(file->dev), &file->as_opened, err);
}
