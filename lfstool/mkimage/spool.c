#include "mkimage/spool.h"

#include "cli/xalloc.h"
#include "output/message.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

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
