/* Running another program on an image. It ends when we do, however that comes about. */
#ifndef IO_HOST_CHILD_H
#define IO_HOST_CHILD_H

#include "base/error.h"

#include <sys/types.h>

/* The name under which the child finds the image. */
#define CHILD_IMAGE_PATH "/dev/fd/4"

struct child_request {
	const char *const *arguments; /* the first is looked for in $PATH */
	const char *package;          /* to name if it is not there */
	int image_fd;
	int socket_fd;       /* one that listens, passed as systemd does; or -1 */
	bool may_open_files; /* besides the image. It can never open a socket. */
	bool may_write;
};

struct child {
	pid_t pid;    /* 0 if there is none */
	int lifeline; /* it is killed when the last copy of this is closed */
	int messages;
};

bool child_start(struct child *child, const struct child_request *request, struct fsimg_error *err);

/* Waits for its end, and gives whether that was a success. `said` gets its output, as one line. */
bool child_finish(struct child *child, bool by_force, char *said, size_t said_bytes);

/* Both of those. The error has what it said. */
bool child_run(const struct child_request *request, struct fsimg_error *err);

#endif
