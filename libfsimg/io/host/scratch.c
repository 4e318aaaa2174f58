#include "io/host/scratch.h"

#include "os/path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *
scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder != NULL && *folder != '\0' ? folder : "/var/tmp";
}

int
scratch_create(const char *folder, struct fsimg_error *err)
{
	const char *place = folder != NULL ? folder : scratch_folder();
	char path[PATH_MAX];
	int fd = host_open_unnamed(place, 0600);

	if (fd >= 0 || !host_path_format(path, err, "%s/fsimg.XXXXXX", place))
		return fd;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	else
		error_set_errno(err, FSIMG_IO, "cannot make a temporary file in %s%s", place,
		    folder == NULL ? " (set TMPDIR)" : "");
	return fd;
}
