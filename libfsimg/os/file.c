#include "os/file.h"

#include <errno.h>
#include <unistd.h>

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
