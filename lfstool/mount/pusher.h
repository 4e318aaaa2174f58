/*
 * A thread that puts the starts of files into the kernel's cache, unasked.
 *
 * To push a page that a reader is waiting for blocks, past any signal, until that reader has been
 * answered. So the thread that answers never pushes, nor waits for this one while a request does.
 */
#ifndef MOUNT_PUSHER_H
#define MOUNT_PUSHER_H
#ifdef HAVE_FUSE

#include "mount/fuse.h"

#include <fsimg/file.h>

#define PUSH_FILES 64

struct push {
	size_t count;
	uint64_t inos[PUSH_FILES];
};

struct pusher;

/* NULL if there can be no thread. */
struct pusher *pusher_open(struct fuse_session *session, struct fsimg_volume *volume);

/* Only while it is idle. It passes over a file that cannot be read. */
void pusher_start(struct pusher *pusher, const struct push *push);

/* Waits until it is idle. If a request comes first, it cuts the push short and returns false. */
bool pusher_wait(struct pusher *pusher);

/* Only while it is idle. */
void pusher_close(struct pusher *pusher);

#endif
#endif
