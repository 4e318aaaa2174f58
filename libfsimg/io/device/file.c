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

int
file_device_fd(const struct device *dev)
{
	return ((const struct file_device *)dev)->fd;
}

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
	static const char zeros[64 * KIB];

#if defined(HAVE_FALLOCATE) && defined(FALLOC_FL_PUNCH_HOLE)
	if (fallocate(file_device_fd(dev), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		(off_t)offset, (off_t)length) == 0)
		return true;
#endif
	for (uint64_t done = 0; done < length; done += sizeof(zeros)) {
		if (!file_write(
			dev, zeros, min_u64(sizeof(zeros), length - done), offset + done, err))
			return false;
	}
	return true;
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

struct device *
file_device_borrow(int fd, uint64_t size_bytes, struct fsimg_error *err)
{
	static const struct device_ops ops = {
	    file_read, file_write, file_zero, file_barrier, file_next_data, file_close};
	struct file_device *file = device_new(sizeof(*file), &ops, NULL, err);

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
file_device_open(const char *path, bool writable, struct fsimg_error *err)
{
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	int fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
	struct device *dev = NULL;
	uint64_t size_bytes;

	if (fd < 0) {
		error_set_errno(err, FSIMG_IO, "cannot open");
		return NULL;
	}
	if (measure(fd, &size_bytes, err))
		dev = file_device_borrow(fd, size_bytes, err);
	if (dev == NULL)
		close(fd);
	else
		((struct file_device *)dev)->owned = true;
	return dev;
}
