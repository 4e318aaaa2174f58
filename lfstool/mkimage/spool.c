#include "mkimage/spool.h"

#include "cli/xalloc.h"
#include "common/host_file.h"
#include "output/message.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES 65536

int
spool_open(void)
{
	const char *folder = getenv("TMPDIR");
	char *path =
	    xformat("%s/lfstool-XXXXXX", folder != NULL && *folder != '\0' ? folder : "/tmp");
	int fd = mkstemp(path);

	if (fd < 0)
		say("cannot create %s: %s", path, strerror(errno));
	else
		unlink(path);
	free(path);
	return fd;
}

bool
spool_copy(int from, int to, const char *what)
{
	char chunk[CHUNK_BYTES];
	struct fsimg_error err;
	ssize_t length;

	while ((length = read(from, chunk, sizeof(chunk))) > 0) {
		if (!host_write(to, what, chunk, (size_t)length, &err)) {
			say("%s", err.message);
			return false;
		}
	}
	if (length < 0)
		say("cannot read %s: %s", what, strerror(errno));
	return length == 0;
}
