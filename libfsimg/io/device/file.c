/* The bottom of every stack: a file or block device of the host. */
#include "base/arith.h"
#include "io/device/device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGE_WRITE_BYTES (256 * KIB)

struct file_device {
	struct device dev;
	int fd;
	bool owned;
};

static bool
file_read(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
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

/* An image that is being changed will be flushed, so the disk may as well start on it now. */
static void
start_write_back(const struct device *dev, size_t length, uint64_t offset)
{
#ifdef SYNC_FILE_RANGE_WRITE
	if (((const struct file_device *)dev)->owned && length >= LARGE_WRITE_BYTES)
		(void)sync_file_range(
		    file_device_fd(dev), (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
#else
	(void)dev;
	(void)length;
	(void)offset;
#endif
}

static bool
file_write(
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
	start_write_back(dev, length, offset);
	return true;
}

static bool
file_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{

#if defined(HAVE_FALLOCATE) && defined(FALLOC_FL_PUNCH_HOLE)
	if (fallocate(file_device_fd(dev), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		(off_t)offset, (off_t)length) == 0)
		return true;
#endif
	return device_write_zeros(dev, length, offset, err);
}

static bool
file_barrier(struct device *dev, struct fsimg_error *err)
{
	return fdatasync(file_device_fd(dev)) == 0 || fail_errno(err, FSIMG_IO, "cannot flush");
}

static uint64_t
file_next_data(struct device *dev, uint64_t offset)
{
#ifdef SEEK_DATA
	off_t found = lseek(file_device_fd(dev), (off_t)offset, SEEK_DATA);

	if (found >= 0)
		return (uint64_t)found;
	if (errno == ENXIO)
		return dev->size_bytes;
#else
	(void)dev;
#endif
	return offset;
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
	return &file->dev;
}

static bool
measure(int fd, uint64_t *size_bytes, struct fsimg_error *err)
{
	struct stat st;
	off_t end;

	if (fstat(fd, &st) == 0 && S_ISDIR(st.st_mode))
		return fail(err, FSIMG_NOT_A_VOLUME, "this is a directory, not an image");
	end = lseek(fd, 0, SEEK_END);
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
