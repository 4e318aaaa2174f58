#include "io/host/lock.h"

#include "os/disk.h"
#include "os/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* udev locks a disk for a moment when it looks at it, as does a mount that is just ending. */
enum { LOCK_ATTEMPTS = 25, LOCK_PAUSE_NS = 20000000 };

enum { SEARCHED_DESCRIPTORS = 1024 };

static bool
is_locked_out(int fd, int mode)
{
	return flock(fd, mode | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool
lock_shared(struct device *file)
{
	return !is_locked_out(file_device_fd(file), LOCK_SH);
}

bool
file_is_regular(const struct device *file)
{
	struct stat st;

	return fstat(file_device_fd(file), &st) == 0 && S_ISREG(st.st_mode);
}

static bool
wait_for_lock(int fd, int mode, struct fsimg_error *err)
{
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (!is_locked_out(fd, mode))
			return true;
		nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
	}
	return fail(err, FSIMG_BUSY,
	    "the image is locked: another program is reading or changing it, or has it mounted");
}

static bool
claim_disk(struct device *file, const char *path, struct fsimg_error *err)
{
	int fd = host_claim_disk(path, O_RDWR, err);

	if (fd < 0)
		return false;

	bool ok = (dup2(fd, file_device_fd(file)) >= 0 &&
		      fcntl(file_device_fd(file), F_SETFD, FD_CLOEXEC) == 0) ||
	    fail_errno(err, FSIMG_IO, "cannot open");

	close(fd);
	return ok;
}

/* While we waited, a new image may have taken the name. */
static bool
guard(int fd, const char *path, int mode, struct fsimg_error *err)
{
	struct stat st, named;

	if (fstat(fd, &st) != 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	return host_is_detached(&st, err) && wait_for_lock(fd, mode, err) &&
	    ((stat(path, &named) == 0 && host_is_same_file(&st, &named)) ||
		fail(err, FSIMG_BUSY, "another program has just replaced the image"));
}

bool
lock_for_writing(int fd, const char *path, struct fsimg_error *err)
{
	return guard(fd, path, LOCK_EX, err);
}

/* Descriptors that the process has inherited do not count. */
static bool
is_open_here(const char *path)
{
	struct stat image, st;

	if (stat(path, &image) != 0)
		return false;
	for (int fd = 0; fd < SEARCHED_DESCRIPTORS; fd++) {
		if (fcntl(fd, F_GETFD) == FD_CLOEXEC && fstat(fd, &st) == 0 &&
		    host_is_same_file(&st, &image))
			return true;
	}
	return false;
}

/* The caller may be reading the old image to make the new one, so the lock that stays is shared. */
bool
lock_for_replacing(const char *path, int *fd, struct fsimg_error *err)
{
	int mode = is_open_here(path) ? LOCK_SH : LOCK_EX;

	*fd = open(path, O_RDONLY | O_CLOEXEC);
	if (*fd < 0)
		return fail_errno(err, FSIMG_IO, "cannot tell whether it is in use");
	return guard(*fd, path, mode, err) && wait_for_lock(*fd, LOCK_SH, err);
}

static bool
keep_others_out(struct device *file, const char *path, struct fsimg_error *err)
{
	struct stat st;

	if (fstat(file_device_fd(file), &st) != 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	return (!host_is_disk(path, &st) || claim_disk(file, path, err)) &&
	    lock_for_writing(file_device_fd(file), path, err);
}

struct device *
lock_open_writable(const char *path, struct fsimg_error *err)
{
	struct device *file = file_device_open(path, true, err);

	if (file == NULL && errno == EISDIR)
		error_set(err, FSIMG_NOT_A_VOLUME, "this is a directory, not an image");
	if (file == NULL || keep_others_out(file, path, err))
		return file;
	device_close(file);
	return NULL;
}
