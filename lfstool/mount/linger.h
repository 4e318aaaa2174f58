/* Waiting for what mostly comes sooner than a sleeping thread can be woken for it. */
#ifndef MOUNT_LINGER_H
#define MOUNT_LINGER_H

#include <poll.h>

/* As poll, but it stays awake for a moment before the `milliseconds` start. */
int linger(struct pollfd *events, nfds_t count, int milliseconds);

/* The same for one descriptor to become readable, with no sleep after it. */
void linger_on(int fd);

#endif
