#include "mount/linger.h"

#include "output/progress.h"

#include <sched.h>

#define LINGER_SECONDS 300e-6

int
linger(struct pollfd *events, nfds_t count, int milliseconds)
{
	double end = seconds_elapsed() + LINGER_SECONDS;
	int ready;

	while ((ready = poll(events, count, 0)) == 0 && seconds_elapsed() < end)
		sched_yield();
	return ready != 0 ? ready : poll(events, count, milliseconds);
}

void
linger_on(int fd)
{
	linger(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0);
}
