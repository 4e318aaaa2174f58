#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool
host_path_rename(const char *from, const char *to, struct fsimg_error *err)
{
	struct stat st;

#if defined(HAVE_RENAMEAT2) && defined(RENAME_NOREPLACE)
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
#endif
	if (lstat(to, &st) == 0)
		return fail(err, FSIMG_EXISTS, "%s already exists", to);
	return rename(from, to) == 0 ||
	    fail_errno(err, FSIMG_IO, "cannot rename %s to %s", from, to);
}
