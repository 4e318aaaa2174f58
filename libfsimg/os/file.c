#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef HAVE_LINUX_FS_H
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#elif defined(__FreeBSD__) || defined(__APPLE__)
#include <sys/disk.h>
#elif !defined(__linux__)
#include <sys/dkio.h>
#endif

#define STAT_BLOCK_BYTES 512

off_t
host_find_data(int fd, const struct stat *status, off_t *start)
{
#ifdef SEEK_HOLE
	if (status->st_blocks * STAT_BLOCK_BYTES >= status->st_size)
		return status->st_size;

	off_t data = lseek(fd, *start, SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		*start = status->st_size;
	if (data < 0)
		return status->st_size;

	off_t hole = lseek(fd, data, SEEK_HOLE);

	*start = data;
	if (hole > data && hole < status->st_size)
		return hole;
#else
	(void)fd, (void)start;
#endif
	return status->st_size;
}

bool
host_write(int fd, const char *name, const void *data, size_t length, struct fsimg_error *err)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = write(fd, (const char *)data + done, length - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return fail_errno(err, FSIMG_IO, "cannot write to %s", name);
	}
	return true;
}

static bool
is_same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* A writer can put mtime back, but not ctime. A name that comes or goes moves that too. */
bool
host_file_is_unchanged(int fd, const struct stat *before, struct fsimg_error *err)
{
	struct stat now;

	if (fstat(fd, &now) != 0)
		return fail_errno(err, FSIMG_IO, "cannot read");
	if (now.st_size != before->st_size)
		return fail(err, FSIMG_IO, "its size changed while it was being read");
	return (is_same_time(now.st_mtim, before->st_mtim) &&
		   (is_same_time(now.st_ctim, before->st_ctim) ||
		       now.st_nlink != before->st_nlink)) ||
	    fail(err, FSIMG_IO, "it changed while it was being read");
}

uint64_t
host_next_data(int fd, uint64_t offset, uint64_t size_bytes)
{
#ifdef SEEK_DATA
	off_t found = lseek(fd, (off_t)offset, SEEK_DATA);

	if (found >= 0)
		return (uint64_t)found;
	if (errno == ENXIO)
		return size_bytes;
#else
	(void)fd, (void)size_bytes;
#endif
	return offset;
}

static bool
flush(int fd)
{
#if defined(__APPLE__)
	/* Its fsync leaves the data in the drive's cache. A network file system has no other. */
	return fsync(fd) == 0 &&
	    (ioctl(fd, DKIOCSYNCHRONIZECACHE) == 0 || fcntl(fd, F_FULLFSYNC) == 0 ||
		errno == ENOTSUP || errno == ENOTTY || errno == EINVAL);
#elif defined(__linux__)
	return fdatasync(fd) == 0;
#else
	/* On a raw disk, fsync has no buffers to write, and does not reach the drive's cache. */
	struct stat status;

	if (fsync(fd) != 0 || fstat(fd, &status) != 0)
		return false;
	if (S_ISREG(status.st_mode))
		return true;
#ifdef DIOCGFLUSH
	return ioctl(fd, DIOCGFLUSH) == 0 || errno == EOPNOTSUPP || errno == ENOTTY;
#else
	return ioctl(fd, DIOCCACHESYNC, &(int){1}) == 0 || errno == EOPNOTSUPP || errno == ENOTTY;
#endif
#endif
}

bool
host_flush(int fd, struct fsimg_error *err)
{
	return flush(fd) || fail_errno(err, FSIMG_IO, "cannot flush");
}

void
host_start_flush(int fd, uint64_t offset, uint64_t length)
{
#ifdef SYNC_FILE_RANGE_WRITE
	(void)sync_file_range(fd, (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
#else
	(void)fd, (void)offset, (void)length;
#endif
}

bool
host_punch_hole(int fd, uint64_t offset, uint64_t length)
{
#if defined(HAVE_FALLOCATE) && defined(FALLOC_FL_PUNCH_HOLE)
	return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
		   (off_t)length) == 0;
#else
	(void)fd, (void)offset, (void)length;
	return false;
#endif
}

bool
host_clone(int from_fd, int to_fd)
{
#ifdef FICLONE
	return ioctl(to_fd, FICLONE, from_fd) == 0;
#else
	(void)from_fd, (void)to_fd;
	return false;
#endif
}

/* Left to itself, ext4 books space a page at a time, which is a fifth of the cost of a write. */
bool
host_gains_by_preallocating(int fd)
{
#ifdef EXT4_SUPER_MAGIC
	struct statfs host;

	return fstatfs(fd, &host) == 0 && host.f_type == EXT4_SUPER_MAGIC;
#else
	(void)fd;
	return false;
#endif
}

/* If it fails, the write will say why. */
void
host_preallocate(int fd, uint64_t offset, uint64_t length)
{
#ifdef HAVE_FALLOCATE
	(void)fallocate(fd, 0, (off_t)offset, (off_t)length);
#else
	(void)fd, (void)offset, (void)length;
#endif
}

bool
host_populate(void *mapping, size_t length)
{
#ifdef MADV_POPULATE_READ
	(void)madvise(mapping, length, MADV_SEQUENTIAL);
	return madvise(mapping, length, MADV_POPULATE_READ) == 0;
#else
	(void)mapping, (void)length;
	return false;
#endif
}
