#include "archive/stream/write_behind.h"

#include "cli/xalloc.h"

#include <pthread.h>
#include <string.h>

enum { BUFFERS = 8, BUFFER_BYTES = 512 * 1024 };

struct sink {
	const struct outfile *out;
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
buffer_number(const struct sink *sink, uint64_t number)
{
	return sink->buffers + number % BUFFERS * BUFFER_BYTES;
}

/* Called with the lock held, which it gives up while it writes. */
static void
write_oldest(struct sink *sink)
{
	pthread_mutex_unlock(&sink->lock);

	bool failed = sink->failed ||
	    !outfile_write(sink->out, buffer_number(sink, sink->written), BUFFER_BYTES, &sink->why);

	pthread_mutex_lock(&sink->lock);
	sink->failed = failed;
	sink->written++;
	pthread_cond_signal(&sink->changed);
}

static void *
write_behind(void *context)
{
	struct sink *sink = context;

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

struct sink *
sink_open(const struct outfile *out)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));

	sink->out = out;
	sink->buffers = xcheck(aligned_alloc(4096, (size_t)BUFFERS * BUFFER_BYTES));
	pthread_mutex_init(&sink->lock, NULL);
	pthread_cond_init(&sink->changed, NULL);
	sink->threaded = pthread_create(&sink->thread, NULL, write_behind, sink) == 0;
	return sink;
}

static bool
hand_over(struct sink *sink, struct fsimg_error *err)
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
sink_space(struct sink *sink, size_t *room)
{
	*room = BUFFER_BYTES - sink->used;
	return buffer_number(sink, sink->filled) + sink->used;
}

bool
sink_write(struct sink *sink, const void *data, size_t length, struct fsimg_error *err)
{
	for (size_t done = 0, here; done < length; done += here) {
		const char *from = (const char *)data + done;
		char *to = sink_space(sink, &here);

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
sink_close(struct sink *sink, struct fsimg_error *err)
{
	pthread_mutex_lock(&sink->lock);
	sink->closing = true;
	pthread_cond_signal(&sink->changed);
	pthread_mutex_unlock(&sink->lock);
	if (sink->threaded)
		pthread_join(sink->thread, NULL);

	bool ok = !sink->failed &&
	    outfile_write(sink->out, buffer_number(sink, sink->filled), sink->used, &sink->why);

	if (!ok)
		*err = sink->why;
	pthread_cond_destroy(&sink->changed);
	pthread_mutex_destroy(&sink->lock);
	free(sink->buffers);
	free(sink);
	return ok;
}
