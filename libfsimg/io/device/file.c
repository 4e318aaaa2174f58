/* The bottom of every stack: a file or disk of the host. */
#include "os/file.h"
#include "base/arith.h"
#include "base/memory.h"
#include "io/device/device.h"
#include "os/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LARGE_WRITE_BYTES (256 * KIB)
#define BOUNCE_BYTES MIB

struct file_device {
	struct device dev;
	int fd;
	bool owned;
	uint32_t unit_bytes; /* of which the host takes only whole ones */
};

static bool
read_exactly(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = pread(file_device_fd(dev), (char *)buffer + done, length - done,
		    (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0)
			return fail(err, FSIMG_UNREADABLE, "the image ends at byte %" PRIu64,
			    offset + done);
		else if (errno != EINTR)
			return fail_errno(
			    err, FSIMG_UNREADABLE, "cannot read byte %" PRIu64, offset + done);
	}
	return true;
}

static bool
write_exactly(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = pwrite(file_device_fd(dev), (const char *)data + done, length - done,
		    (off_t)(offset + done));

		if (put > 0)
			done += (size_t)put;
		else if (put == 0)
			return fail(err, FSIMG_IO, "the device takes nothing at byte %" PRIu64,
			    offset + done);
		else if (errno != EINTR)
			return fail_errno(
			    err, FSIMG_IO, "cannot write byte %" PRIu64, offset + done);
	}
	return true;
}

/* Reads into `in`, or writes `out`, through a buffer of whole units. */
static bool
transfer_in_units(struct device *dev, uint8_t *in, const uint8_t *out, size_t length,
    uint64_t offset, struct fsimg_error *err)
{
	size_t unit = ((struct file_device *)dev)->unit_bytes;
	uint8_t *buffer = allocated(aligned_alloc(unit, BOUNCE_BYTES), err);
	bool ok = buffer != NULL;

	for (size_t done = 0, part; ok && done < length; done += part) {
		size_t skipped = (size_t)((offset + done) % unit);
		uint64_t start = offset + done - skipped;

		part = (size_t)min_u64(length - done, BOUNCE_BYTES - skipped);

		size_t span = (skipped + part + unit - 1) / unit * unit;

		ok = (in == NULL && span == part) || read_exactly(dev, buffer, span, start, err);
		if (ok && in != NULL)
			memcpy(in + done, buffer + skipped, part);
		if (ok && out != NULL) {
			memcpy(buffer + skipped, out + done, part);
			ok = write_exactly(dev, buffer, span, start, err);
		}
	}
	free(buffer);
	return ok;
}

static bool
file_read(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return ((struct file_device *)dev)->unit_bytes > 1
	    ? transfer_in_units(dev, buffer, NULL, length, offset, err)
	    : read_exactly(dev, buffer, length, offset, err);
}

static bool
file_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	const struct file_device *file = (struct file_device *)dev;

	if (file->unit_bytes > 1)
		return transfer_in_units(dev, NULL, data, length, offset, err);
	if (!write_exactly(dev, data, length, offset, err))
		return false;

	/* An image that is being changed will be flushed, so the disk may as well start now. */
	if (file->owned && length >= LARGE_WRITE_BYTES)
		host_start_flush(file->fd, offset, length);
	return true;
}

static bool
file_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return host_punch_hole(file_device_fd(dev), offset, length) ||
	    device_write_zeros(dev, length, offset, err);
}

static bool
file_barrier(struct device *dev, struct fsimg_error *err)
{
	return host_flush(file_device_fd(dev), err);
}

static uint64_t
file_next_data(struct device *dev, uint64_t offset)
{
	/* A raw disk has no holes, and cannot be asked about them. */
	return ((struct file_device *)dev)->unit_bytes > 1
	    ? offset
	    : host_next_data(file_device_fd(dev), offset, dev->size_bytes);
}

static void
file_close(struct device *dev)
{
	if (((struct file_device *)dev)->owned)
		close(file_device_fd(dev));
}

static bool
file_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	if (ftruncate(file_device_fd(dev), (off_t)size_bytes) != 0)
		return fail_errno(
		    err, FSIMG_IO, "cannot make a file of %" PRIu64 " bytes", size_bytes);
	dev->size_bytes = size_bytes;
	return true;
}

static const struct device_ops disk_ops = {
    file_read, file_write, file_zero, file_barrier, file_next_data, file_close, NULL};
static const struct device_ops file_ops = {
    file_read, file_write, file_zero, file_barrier, file_next_data, file_close, file_resize};

int
file_device_fd(const struct device *dev)
{
	return dev->ops->read == file_read ? ((const struct file_device *)dev)->fd : -1;
}

struct device *
file_device_borrow(int fd, uint64_t size_bytes, struct fsimg_error *err)
{
	struct stat st;
	bool is_regular = fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
	struct file_device *file =
	    device_new(sizeof(*file), is_regular ? &file_ops : &disk_ops, NULL, err);

	if (file == NULL)
		return NULL;
	file->dev.size_bytes = size_bytes;
	file->fd = fd;
	file->unit_bytes = host_transfer_unit(fd);
	return &file->dev;
}

static bool
measure(int fd, uint64_t *size_bytes, struct fsimg_error *err)
{
	struct stat st;
	off_t end;

	if (fstat(fd, &st) == 0 && S_ISDIR(st.st_mode))
		return fail(err, FSIMG_NOT_A_VOLUME, "this is a directory, not an image");
	end = host_size(fd);
	if (end < 0)
		return fail_errno(err, FSIMG_IO, "an image must be a file or a disk, not a pipe");
	*size_bytes = (uint64_t)end;
	return true;
}

struct device *
file_device_of(int fd, struct fsimg_error *err)
{
	static const struct device_ops read_only_ops = {.read = file_read,
	    .barrier = file_barrier,
	    .next_data = file_next_data,
	    .close = file_close};
	int flags = fcntl(fd, F_GETFL);
	uint64_t size_bytes;
	struct device *dev =
	    measure(fd, &size_bytes, err) ? file_device_borrow(fd, size_bytes, err) : NULL;

	/* With O_APPEND, Linux puts every write at the end, whatever its offset. */
	if (dev != NULL && ((flags & O_ACCMODE) == O_RDONLY || (flags & O_APPEND) != 0))
		dev->ops = &read_only_ops;
	return dev;
}

struct device *
file_device_open(const char *path, bool writable, struct fsimg_error *err)
{
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	int fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0) {
		error_set_errno(err, FSIMG_IO, "cannot open");
		return NULL;
	}

	struct device *dev = file_device_of(fd, err);

	if (dev == NULL)
		close(fd);
	else
		((struct file_device *)dev)->owned = true;
	return dev;
}
