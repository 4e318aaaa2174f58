#include "archive/stream/write_behind.h"

#include "base/memory.h"
#include "os/file.h"

#include <pthread.h>
#include <string.h>

enum { BUFFERS = 8, BUFFER_BYTES = 512 * 1024 };

struct write_behind {
	int fd;
	const char *name;
	char *buffers;
	size_t used; /* of the buffer being filled */
	bool threaded;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t filled, written; /* counts of whole buffers */
	bool closing, failed;
	struct fsimg_error why;
};

static char *
buffer_number(const struct write_behind *sink, uint64_t number)
{
	return sink->buffers + number % BUFFERS * BUFFER_BYTES;
}

/* Called with the lock held, which it gives up while it writes. */
static void
write_oldest(struct write_behind *sink)
{
	pthread_mutex_unlock(&sink->lock);

	bool failed = sink->failed ||
	    !host_write(
		sink->fd, sink->name, buffer_number(sink, sink->written), BUFFER_BYTES, &sink->why);

	pthread_mutex_lock(&sink->lock);
	sink->failed = failed;
	sink->written++;
	pthread_cond_signal(&sink->changed);
}

static void *
keep_writing(void *context)
{
	struct write_behind *sink = context;

	pthread_mutex_lock(&sink->lock);
	while (sink->written < sink->filled || !sink->closing) {
		if (sink->written < sink->filled)
			write_oldest(sink);
		else
			pthread_cond_wait(&sink->changed, &sink->lock);
	}
	pthread_mutex_unlock(&sink->lock);
	return NULL;
}

struct write_behind *
write_behind_open(int fd, const char *name, bool threaded, struct fsimg_error *err)
{
	struct write_behind *sink = allocate(1, sizeof(*sink), err);

	if (sink == NULL)
		return NULL;
	sink->buffers = allocated(aligned_alloc(4096, (size_t)BUFFERS * BUFFER_BYTES), err);
	if (sink->buffers == NULL) {
		free(sink);
		return NULL;
	}
	sink->fd = fd;
	sink->name = name;
	pthread_mutex_init(&sink->lock, NULL);
	pthread_cond_init(&sink->changed, NULL);
	sink->threaded = threaded && pthread_create(&sink->thread, NULL, keep_writing, sink) == 0;
	return sink;
}

static bool
hand_over(struct write_behind *sink, struct fsimg_error *err)
{
	pthread_mutex_lock(&sink->lock);
	sink->filled++;
	sink->used = 0;
	pthread_cond_signal(&sink->changed);
	if (!sink->threaded)
		write_oldest(sink);
	while (sink->filled - sink->written == BUFFERS)
		pthread_cond_wait(&sink->changed, &sink->lock);

	bool failed = sink->failed;

	pthread_mutex_unlock(&sink->lock);
	if (failed)
		*err = sink->why;
	return !failed;
}

void *
write_behind_space(struct write_behind *sink, size_t *room)
{
	*room = BUFFER_BYTES - sink->used;
	return buffer_number(sink, sink->filled) + sink->used;
}

bool
write_behind_write(
    struct write_behind *sink, const void *data, size_t length, struct fsimg_error *err)
{
	for (size_t done = 0, here; done < length; done += here) {
		const char *from = (const char *)data + done;
		char *to = write_behind_space(sink, &here);

		if (here > length - done)
			here = length - done;
		if (to != from)
			memcpy(to, from, here);
		sink->used += here;
		if (sink->used == BUFFER_BYTES && !hand_over(sink, err))
			return false;
	}
	return true;
}

bool
write_behind_close(struct write_behind *sink, struct fsimg_error *err)
{
	pthread_mutex_lock(&sink->lock);
	sink->closing = true;
	pthread_cond_signal(&sink->changed);
	pthread_mutex_unlock(&sink->lock);
	if (sink->threaded)
		pthread_join(sink->thread, NULL);

	bool ok = !sink->failed &&
	    host_write(
		sink->fd, sink->name, buffer_number(sink, sink->filled), sink->used, &sink->why);

	if (!ok)
		*err = sink->why;
	pthread_cond_destroy(&sink->changed);
	pthread_mutex_destroy(&sink->lock);
	free(sink->buffers);
	free(sink);
	return ok;
}
