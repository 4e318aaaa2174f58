#include "io/host/lock.h"

#include "io/host/path.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOOP_DIRECTORY "/sys/block/"

/* udev locks a disk for a moment when it looks at it, as does a mount that is just ending. */
enum { LOCK_ATTEMPTS = 25, LOCK_PAUSE_NS = 20000000 };

static bool
is_locked_out(struct device *file, int mode)
{
	return flock(file_device_fd(file), mode | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool
lock_shared(struct device *file)
{
	return !is_locked_out(file, LOCK_SH);
}

bool
file_is_regular(const struct device *file)
{
	struct stat st;

	return fstat(file_device_fd(file), &st) == 0 && S_ISREG(st.st_mode);
}

static bool
lock_exclusively(struct device *file, struct fsimg_error *err)
{
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (!is_locked_out(file, LOCK_EX))
			return true;
		nanosleep(&(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
	}
	return fail(err, FSIMG_BUSY,
	    "the image is locked: another program is reading or changing it, or has it mounted");
}

/* Whether the file that `listing` names is the image. */
static bool
names_image(const char *listing, const struct stat *image)
{
	char path[PATH_MAX + 1] = "";
	FILE *stream = fopen(listing, "re");
	struct stat st;

	if (stream == NULL)
		return false;

	size_t length = fread(path, 1, PATH_MAX, stream);

	fclose(stream);
	if (length > 0)
		path[length - 1] = '\0';
	return stat(path, &st) == 0 && st.st_dev == image->st_dev && st.st_ino == image->st_ino;
}

static bool
refuse_loop_devices(const struct stat *image, struct fsimg_error *err)
{
	glob_t found = {0};
	bool ok = glob(LOOP_DIRECTORY "loop*/loop/backing_file", 0, NULL, &found) != GLOB_NOSPACE ||
	    fail(err, FSIMG_NO_MEMORY, "out of memory");

	for (size_t i = 0; ok && i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i] + strlen(LOOP_DIRECTORY);

		if (names_image(found.gl_pathv[i], image))
			ok = fail_advising(err, FSIMG_BUSY, FSIMG_ADVISE_DETACH,
			    "the image is attached to /dev/%.*s, and may be mounted",
			    (int)strcspn(name, "/"), name);
	}
	globfree(&found);
	return ok;
}

/* With O_EXCL, Linux refuses a disk that is mounted in whole or in part, and keeps it unmounted. */
static bool
claim_disk(struct device *file, const char *path, struct fsimg_error *err)
{
	int fd = open(path, O_RDWR | O_EXCL | O_CLOEXEC);

	if (fd < 0 && errno == EBUSY)
		return fail(err, FSIMG_BUSY, "the device is mounted or in use; unmount it first");

	bool ok = (fd >= 0 && dup2(fd, file_device_fd(file)) >= 0 &&
		      fcntl(file_device_fd(file), F_SETFD, FD_CLOEXEC) == 0) ||
	    fail_errno(err, FSIMG_IO, "cannot open");

	if (fd >= 0)
		close(fd);
	return ok;
}

static bool
keep_others_out(struct device *file, const char *path, struct fsimg_error *err)
{
	struct stat st;

	if (fstat(file_device_fd(file), &st) != 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	return (!S_ISBLK(st.st_mode) || claim_disk(file, path, err)) &&
	    refuse_loop_devices(&st, err) && lock_exclusively(file, err);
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
