#include "io/host/child.h"

#include "os/confine.h"
#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOCKET_FD = 3, IMAGE_FD, LIFELINE_FD, FIRST_SPARE_FD };

#define PID_VARIABLE "LISTEN_PID="
#define PID_DIGITS 10

/* All is made ready first: between fork and exec, only system calls are safe. */
struct launch {
	const struct child_request *request;
	char program[PATH_MAX];
	int lifeline[2], messages[2];
	int rules;
};

static bool
find_program(struct launch *launch, struct fsimg_error *err)
{
	const char *name = launch->request->arguments[0], *folders = getenv("PATH");

	for (const char *at = folders != NULL ? folders : "/usr/local/bin:/usr/bin"; *at != '\0';) {
		int length = (int)strcspn(at, ":");

		if (*at == '/' &&
		    host_path_format(launch->program, err, "%.*s/%s", length, at, name) &&
		    access(launch->program, X_OK) == 0)
			return true;
		at += length + (at[length] == ':');
	}
	return fail(err, FSIMG_UNSUPPORTED,
	    "it takes %s, which was not found; install the package %s", name,
	    launch->request->package);
}

static bool
place_descriptors(const struct launch *launch)
{
	int from[] = {launch->lifeline[0], launch->messages[1], launch->messages[1],
	    launch->request->socket_fd >= 0 ? launch->request->socket_fd : launch->lifeline[0],
	    launch->request->image_fd, launch->lifeline[0]};

	for (int fd = 0; fd < FIRST_SPARE_FD; fd++) {
		if ((from[fd] = fcntl(from[fd], F_DUPFD_CLOEXEC, FIRST_SPARE_FD)) < 0)
			return false;
	}
	for (int fd = 0; fd < FIRST_SPARE_FD; fd++) {
		if (dup2(from[fd], fd) < 0)
			return false;
	}
	return true;
}

/* In a session of its own, it does not get the terminal's ^C in the middle of a change. */
static void
become_child(const struct launch *launch)
{
	char pid_setting[sizeof(PID_VARIABLE) + PID_DIGITS] = PID_VARIABLE;
	char *environment[] = {pid_setting, "LISTEN_FDS=1", NULL};
	int digits = 0;

	for (pid_t rest = getpid(); rest > 0; rest /= 10)
		digits++;
	for (pid_t rest = getpid(); rest > 0; rest /= 10)
		pid_setting[strlen(PID_VARIABLE) + (size_t)--digits] = (char)('0' + rest % 10);
	if (launch->request->socket_fd < 0)
		environment[0] = NULL;
	if (setsid() >= 0 && confine_lifetime(launch->lifeline[0]) && confine_self(launch->rules) &&
	    fcntl(launch->messages[1], F_SETFL, O_NONBLOCK) == 0 && place_descriptors(launch))
		execve(launch->program, (char *const *)launch->request->arguments, environment);
	for (;;)
		kill(getpid(), SIGKILL);
}

static void
close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

bool
child_start(struct child *child, const struct child_request *request, struct fsimg_error *err)
{
	struct launch launch = {
	    .request = request, .lifeline = {-1, -1}, .messages = {-1, -1}, .rules = -1};
	pid_t pid = -1;

	*child = (struct child){0};
	if (!find_program(&launch, err) ||
	    (!request->may_open_files &&
		!confine_rules(
		    launch.program, request->image_fd, request->may_write, &launch.rules, err)))
		return false;
	if (pipe2(launch.lifeline, O_CLOEXEC) == 0 && pipe2(launch.messages, O_CLOEXEC) == 0)
		pid = fork();
	if (pid == 0)
		become_child(&launch);
	if (pid > 0) {
		*child = (struct child){pid, launch.lifeline[1], launch.messages[0]};
	} else {
		error_set_errno(err, FSIMG_IO, "cannot start %s", request->arguments[0]);
		close_if_open(launch.lifeline[1]);
		close_if_open(launch.messages[0]);
	}
	close_if_open(launch.lifeline[0]);
	close_if_open(launch.messages[1]);
	close_if_open(launch.rules);
	return pid > 0;
}

/* The end of its output tells of its end even a process that is not its parent. */
bool
child_finish(struct child *child, bool by_force, char *said, size_t said_bytes)
{
	char rest[256];
	size_t used = 0;
	int status = 0;

	if (by_force && waitpid(child->pid, &status, WNOHANG) == 0)
		kill(child->pid, SIGKILL);
	for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
		bool has_room = used + 1 < said_bytes;

		got = read(child->messages, has_room ? said + used : rest,
		    has_room ? said_bytes - used - 1 : sizeof(rest));
		if (has_room && got > 0)
			used += (size_t)got;
	}
	while (used > 0 && said[used - 1] == '\n')
		used--;
	said[used] = '\0';
	for (char *end = said; (end = strchr(end, '\n')) != NULL;)
		*end = ' ';
	while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	close(child->lifeline);
	close(child->messages);
	*child = (struct child){0};
	return status == 0;
}

bool
child_run(const struct child_request *request, struct fsimg_error *err)
{
	struct child child;
	char said[400];

	return child_start(&child, request, err) &&
	    (child_finish(&child, false, said, sizeof(said)) ||
		fail(err, FSIMG_IO, "%s has failed: %s", request->arguments[0], said));
}
