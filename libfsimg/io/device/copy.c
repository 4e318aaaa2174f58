#include "io/device/copy.h"

#include "base/arith.h"
#include "base/memory.h"
#include "io/host/scratch.h"
#include "os/file.h"
#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES MIB
#define HOLE_BYTES (4 * KIB)

struct copy {
	struct device dev;
	struct packing packing;
	mode_t mode;
	char path[PATH_MAX], temporary[PATH_MAX];
	int fd;     /* -1 until the temporary file exists */
	int raw_fd; /* the same, unless the copy is to be packed into that file, or a stream */
	struct device *made; /* NULL until it is complete */
	bool published;
};

static struct device *
current(struct device *dev)
{
	struct copy *copy = (struct copy *)dev;

	return copy->made != NULL ? copy->made : dev->below;
}

bool
device_write_sparsely(struct device *to, const uint8_t *data, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	for (uint64_t at = 0, end; at < length; at = end + HOLE_BYTES) {
		for (end = at;
		     end < length && !all_zero(data + end, min_u64(HOLE_BYTES, length - end));)
			end += HOLE_BYTES;
		if (end > at &&
		    !device_write(to, data + at, min_u64(end, length) - at, offset + at, err))
			return false;
	}
	return true;
}

bool
device_copy(struct device *from, struct device *to, const struct fsimg_listener *listener,
    struct fsimg_error *err)
{
	uint8_t *buffer = allocate(1, BUFFER_BYTES, err);
	bool ok = buffer != NULL;

	for (uint64_t at = 0; ok && (at = device_next_data(from, at)) < from->size_bytes;
	     at += BUFFER_BYTES) {
		uint64_t length = min_u64(BUFFER_BYTES, from->size_bytes - at);

		ok = progress_bytes(listener, "copying", at, from->size_bytes, err) &&
		    device_read(from, buffer, length, at, err) &&
		    device_write_sparsely(to, buffer, length, at, err);
	}
	free(buffer);
	return ok;
}

static bool
fill(struct copy *copy, struct device *to, struct fsimg_error *err)
{
	struct device *from = copy->dev.below;

	if (host_clone(file_device_fd(from), copy->raw_fd))
		return true;
	if (ftruncate(copy->raw_fd, (off_t)from->size_bytes) != 0)
		return fail_errno(
		    err, FSIMG_IO, "cannot make it %" PRIu64 " bytes long", from->size_bytes);
	return device_copy(from, to, &copy->packing.listener, err);
}

static bool
create_temporary(struct copy *copy, struct fsimg_error *err)
{
	for (unsigned attempt = 0; copy->fd < 0; attempt++) {
		if (!host_path_format(copy->temporary, err, "%s.part%u", copy->path, attempt))
			return false;
		copy->fd = open(copy->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, copy->mode);
		if (copy->fd < 0 && errno != EEXIST)
			return fail_errno(err, FSIMG_IO, "cannot create it");
	}
	return true;
}

static bool
is_packed(const struct copy *copy)
{
	return copy->packing.is_stream || copy->packing.kind->family != CONTAINER_RAW;
}

static bool
create_raw(struct copy *copy, struct fsimg_error *err)
{
	char folder[PATH_MAX];

	host_path_split(copy->path, folder);
	if (copy->raw_fd < 0 && is_packed(copy))
		copy->raw_fd = scratch_create(copy->packing.is_stream ? NULL : folder, err);
	else if (copy->raw_fd < 0 && create_temporary(copy, err))
		copy->raw_fd = copy->fd;
	return copy->raw_fd >= 0;
}

static bool
make(struct copy *copy, struct fsimg_error *err)
{
	if (copy->made != NULL)
		return true;

	struct device *to = create_raw(copy, err)
	    ? file_device_borrow(copy->raw_fd, copy->dev.size_bytes, err)
	    : NULL;

	if (to == NULL || !fill(copy, to, err)) {
		device_close(to);
		return fail_within(err, "copying to %s", copy->path);
	}
	copy->made = to;
	return true;
}

static bool
copy_read(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return device_read(current(dev), buffer, length, offset, err);
}

static bool
copy_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return make((struct copy *)dev, err) &&
	    device_write(current(dev), data, length, offset, err);
}

static bool
copy_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return make((struct copy *)dev, err) && device_zero(current(dev), length, offset, err);
}

static bool
copy_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	if (!make((struct copy *)dev, err) || !device_resize(current(dev), size_bytes, err))
		return false;
	dev->size_bytes = size_bytes;
	return true;
}

/* Until it has its name nobody can see the copy, so one flush at the end serves for all. */
static bool
copy_barrier(struct device *dev, struct fsimg_error *err)
{
	(void)dev;
	(void)err;
	return true;
}

static uint64_t
copy_next_data(struct device *dev, uint64_t offset)
{
	return device_next_data(current(dev), offset);
}

static void
copy_close(struct device *dev)
{
	struct copy *copy = (struct copy *)dev;

	device_close(copy->made);
	if (copy->raw_fd >= 0 && copy->raw_fd != copy->fd)
		close(copy->raw_fd);
	if (copy->fd < 0)
		return;
	close(copy->fd);
	if (!copy->published)
		unlink(copy->temporary);
}

struct device *
copy_open(struct device *image, const struct device *file, const struct new_image *wanted,
    struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = copy_read,
	    .write = copy_write,
	    .zero = copy_zero,
	    .barrier = copy_barrier,
	    .next_data = copy_next_data,
	    .close = copy_close,
	    .resize = copy_resize};
	const char *path = wanted->path;
	struct packing packing;
	struct stat st = {0};

	if (!new_image_packing(wanted, &packing, err))
		return NULL;
	if (!packing.is_stream && lstat(path, &st) == 0) {
		error_set(err, FSIMG_EXISTS,
		    "%s already exists; remove it, or give the copy another name", path);
		return NULL;
	}

	struct copy *copy = device_new(sizeof(*copy), &ops, image, err);

	if (copy == NULL)
		return NULL;
	copy->packing = packing;
	copy->fd = copy->raw_fd = -1;

	/* No more open to others than the original, and writable by its owner. */
	fstat(file_device_fd(file), &st);
	copy->mode = (st.st_mode & 0666) | 0600;
	if (host_path_format(copy->path, err, "%s", path))
		return &copy->dev;
	device_close(&copy->dev);
	return NULL;
}

static bool
pack(struct copy *copy, struct fsimg_error *err)
{
	if (!copy->packing.is_stream) {
		if (!create_temporary(copy, err))
			return false;
		copy->packing.fd = copy->fd;
		copy->packing.name = copy->path;
	}
	return copy->packing.kind->pack(current(&copy->dev), &copy->packing, err);
}

bool
copy_publish(struct device *dev, struct fsimg_error *err)
{
	struct copy *copy = (struct copy *)dev;

	if (is_packed(copy) ? !(pack(copy, err) || fail_within(err, "copying to %s", copy->path))
			    : !make(copy, err))
		return false;
	if (copy->packing.is_stream)
		return true;
	copy->published =
	    host_flush(copy->fd, err) && host_path_rename(copy->temporary, copy->path, err);
	return copy->published && host_path_sync(copy->path, err);
}
