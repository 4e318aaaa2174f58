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
spool_copy(int spool, int to, const char *name)
{
	char chunk[CHUNK_BYTES];
	struct fsimg_error err;
	ssize_t length;

	for (off_t at = 0; (length = pread(spool, chunk, sizeof(chunk), at)) > 0; at += length) {
		if (!host_write(to, name, chunk, (size_t)length, &err)) {
			say("%s", err.message);
			return false;
		}
	}
	if (length < 0)
		say("cannot read a temporary file: %s", strerror(errno));
	return length == 0;
}
