#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FD_FOLDER "/proc/self/fd"

bool
host_path_format(char *path, struct fsimg_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	int length = vsnprintf(path, PATH_MAX, format, args);

	va_end(args);
	return (length >= 0 && length < PATH_MAX) ||
	    fail(err, FSIMG_INVALID, "a file name is too long");
}

const char *
host_path_split(const char *path, char *directory)
{
	const char *slash = strrchr(path, '/'), *name = slash == NULL ? path : slash + 1;

	snprintf(directory, PATH_MAX, "%.*s.", (int)(name - path), path);
	return name;
}

bool
host_path_sync(const char *path, struct fsimg_error *err)
{
	char directory[PATH_MAX];

	host_path_split(path, directory);

	/* A directory may be writable and yet not readable, and some file systems flush none. */
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = (fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL) ||
	    fail_errno(err, FSIMG_IO, "cannot flush the directory of %s", path);

	if (fd >= 0)
		close(fd);
	return ok;
}

static bool
rename_unless_taken(const char *from, const char *to)
{
#if defined(HAVE_RENAMEAT2) && defined(RENAME_NOREPLACE)
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
#endif
	if (link(from, to) == 0) {
		(void)unlink(from);
		return true;
	}
	if (errno == EEXIST || errno == ENOENT)
		return false;

	/* With no hard links either, an empty file holds the name. */
	int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	return fd >= 0 && close(fd) == 0 && rename(from, to) == 0;
}

bool
host_path_rename(const char *from, const char *to, struct fsimg_error *err)
{
	if (rename_unless_taken(from, to))
		return true;
	return errno == EEXIST ? fail(err, FSIMG_EXISTS, "%s already exists", to)
			       : fail_errno(err, FSIMG_IO, "cannot rename %s to %s", from, to);
}

int
host_open_unnamed(const char *folder, mode_t mode)
{
#ifdef O_TMPFILE
	if (access(FD_FOLDER, X_OK) == 0)
		return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
#else
	(void)folder, (void)mode;
#endif
	return -1;
}

bool
host_name_file(int fd, const char *path)
{
	char source[sizeof(FD_FOLDER "/-2147483648")];

	snprintf(source, sizeof(source), FD_FOLDER "/%d", fd);
	return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}
