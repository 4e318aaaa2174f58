#include "mount/pusher.h"

#ifdef HAVE_FUSE

#include "cli/xalloc.h"
#include "mount/linger.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

/* The request in hand can block a push too, where a damaged directory names a file twice. */
#define PATIENCE_MILLISECONDS 1000

#define PUSH_BYTES ((size_t)1 << 20) /* of each file, at most */

enum { SERVER_END, THREAD_END };

struct pusher {
	struct fuse_session *session;
	struct fsimg_volume *volume;
	pthread_t thread;
	int sockets[2]; /* a push goes one way, and a byte comes back when it is done */
	bool is_busy;
	atomic_bool cancelled;
	char buffer[PUSH_BYTES];
};

static void
push_file(struct pusher *pusher, uint64_t ino)
{
	struct fsimg_error ignored;
	struct fsimg_file *file = fsimg_file_open_inode(pusher->volume, ino, &ignored);

	if (file == NULL)
		return;

	size_t length = (size_t)MIN(fsimg_stat(file)->size_bytes, PUSH_BYTES);
	struct fuse_bufvec data = FUSE_BUFVEC_INIT(length);

	data.buf[0].mem = pusher->buffer;
	if (fsimg_read(file, pusher->buffer, length, 0, NULL, &ignored))
		fuse_lowlevel_notify_store(pusher->session, ino, 0, &data, FUSE_BUF_NO_SPLICE);
	fsimg_file_close(file);
}

static void *
keep_pushing(void *context)
{
	struct pusher *pusher = context;
	struct push push;

	while (recv(pusher->sockets[THREAD_END], &push, sizeof(push), 0) == sizeof(push)) {
		for (size_t i = 0; i < push.count && !pusher->cancelled; i++)
			push_file(pusher, push.inos[i]);
		if (send(pusher->sockets[THREAD_END], "", 1, MSG_NOSIGNAL) != 1)
			break;
		linger_on(pusher->sockets[THREAD_END]);
	}
	close(pusher->sockets[THREAD_END]);
	return NULL;
}

/* Signals are for the thread that answers. */
static bool
start_thread(struct pusher *pusher)
{
	sigset_t all, usual;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);

	bool started = pthread_create(&pusher->thread, NULL, keep_pushing, pusher) == 0;

	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return started;
}

struct pusher *
pusher_open(struct fuse_session *session, struct fsimg_volume *volume)
{
	struct pusher *pusher = xcalloc(1, sizeof(*pusher));

	pusher->session = session;
	pusher->volume = volume;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pusher->sockets) == 0) {
		if (start_thread(pusher))
			return pusher;
		close(pusher->sockets[SERVER_END]);
		close(pusher->sockets[THREAD_END]);
	}
	free(pusher);
	return NULL;
}

void
pusher_start(struct pusher *pusher, const struct push *push)
{
	pusher->cancelled = false;
	pusher->is_busy = push->count > 0 &&
	    send(pusher->sockets[SERVER_END], push, sizeof(*push), MSG_NOSIGNAL) == sizeof(*push);
}

bool
pusher_wait(struct pusher *pusher)
{
	struct pollfd events[] = {{.fd = pusher->sockets[SERVER_END], .events = POLLIN},
	    {.fd = fuse_session_fd(pusher->session), .events = POLLIN}};
	char done;

	if (pusher->is_busy && linger(events, 2, PATIENCE_MILLISECONDS) > 0 &&
	    events[0].revents != 0)
		pusher->is_busy = recv(pusher->sockets[SERVER_END], &done, 1, 0) < 0;
	pusher->cancelled = pusher->is_busy;
	return !pusher->is_busy;
}

void
pusher_close(struct pusher *pusher)
{
	if (pusher == NULL)
		return;
	close(pusher->sockets[SERVER_END]);
	pthread_join(pusher->thread, NULL);
	free(pusher);
}

#endif
