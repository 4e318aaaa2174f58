#include "archive/stream/feed.h"

#include "base/memory.h"

#include <pthread.h>

/* A chunk fits a core's own cache, and the ring the shared one. */
#define CHUNK_BYTES ((size_t)512 << 10)
#define RING_CHUNKS 16

struct slot {
	size_t length;
	uint8_t *bytes;
};

/* The counts only grow. Slots from `released` up to `filled` are the reader's. */
struct feed {
	struct input *input;
	struct slot ring[RING_CHUNKS];
	uint64_t filled, taken, released;
	uint64_t offset;
	bool ended, closing;
	struct fsimg_error failure; /* why it ended, or FSIMG_OK */

	bool viewing, threaded;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

/* False when nothing more will come. */
static bool
fill(struct feed *feed, struct slot *slot)
{
	slot->length = 0;
	if (slot->bytes == NULL && (slot->bytes = allocate(1, CHUNK_BYTES, &feed->failure)) == NULL)
		return false;
	return input_read(feed->input, slot->bytes, CHUNK_BYTES, &slot->length, &feed->failure) &&
	    slot->length > 0;
}

static void *
keep_filling(void *context)
{
	struct feed *feed = context;

	pthread_mutex_lock(&feed->lock);
	while (!feed->ended && !feed->closing) {
		if (feed->filled - feed->released == RING_CHUNKS) {
			pthread_cond_wait(&feed->changed, &feed->lock);
			continue;
		}

		struct slot *slot = &feed->ring[feed->filled % RING_CHUNKS];

		pthread_mutex_unlock(&feed->lock);

		bool more = fill(feed, slot);

		pthread_mutex_lock(&feed->lock);
		feed->filled += more;
		feed->ended = !more;
		pthread_cond_signal(&feed->changed);
	}
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

struct feed *
feed_open(struct input *input, struct chunk *first, struct fsimg_error *err)
{
	struct feed *feed = allocate(1, sizeof(*feed), err);

	if (feed == NULL)
		return NULL;
	feed->input = input;
	pthread_mutex_init(&feed->lock, NULL);
	pthread_cond_init(&feed->changed, NULL);
	if (!feed_next(feed, first, err)) {
		feed_close(feed);
		return NULL;
	}
	feed->filled = first->length > 0;
	feed->offset = 0;
	return feed;
}

void
feed_close(struct feed *feed)
{
	if (feed == NULL)
		return;
	if (feed->threaded) {
		input_cancel(feed->input);
		pthread_mutex_lock(&feed->lock);
		feed->closing = true;
		pthread_cond_signal(&feed->changed);
		pthread_mutex_unlock(&feed->lock);
		pthread_join(feed->thread, NULL);
	}
	for (size_t i = 0; i < RING_CHUNKS; i++)
		free(feed->ring[i].bytes);
	pthread_cond_destroy(&feed->changed);
	pthread_mutex_destroy(&feed->lock);
	free(feed);
}

void
feed_read_ahead(struct feed *feed)
{
	feed->viewing = input_can_seek(feed->input);
	feed->threaded =
	    !feed->viewing && pthread_create(&feed->thread, NULL, keep_filling, feed) == 0;
}

static struct slot *
take_from_ring(struct feed *feed)
{
	struct slot *slot = NULL;

	pthread_mutex_lock(&feed->lock);
	feed->released = feed->taken;

	/* Woken only when half the ring is free, the thread works in long turns. */
	if (feed->filled - feed->released <= RING_CHUNKS / 2)
		pthread_cond_signal(&feed->changed);
	while (feed->taken == feed->filled && !feed->ended)
		pthread_cond_wait(&feed->changed, &feed->lock);
	if (feed->taken < feed->filled)
		slot = &feed->ring[feed->taken++ % RING_CHUNKS];
	pthread_mutex_unlock(&feed->lock);
	return slot;
}

/* With no thread, the first slot serves for every chunk. */
static struct slot *
take_directly(struct feed *feed)
{
	if (feed->taken < feed->filled)
		feed->taken++;
	else if (!feed->ended)
		feed->ended = !fill(feed, &feed->ring[0]);
	return feed->ended ? NULL : &feed->ring[0];
}

bool
feed_next(struct feed *feed, struct chunk *chunk, struct fsimg_error *err)
{
	if (feed->viewing && feed->taken == feed->filled &&
	    input_view(feed->input, &chunk->bytes, &chunk->length)) {
		chunk->offset = feed->offset;
		feed->offset += chunk->length;
		return true;
	}

	struct slot *slot = feed->threaded ? take_from_ring(feed) : take_directly(feed);

	*chunk = (struct chunk){feed->ring[0].bytes, 0, feed->offset};
	if (slot == NULL && feed->failure.code != FSIMG_OK) {
		*err = feed->failure;
		return false;
	}
	if (slot == NULL)
		return true;
	*chunk = (struct chunk){slot->bytes, slot->length, feed->offset};
	feed->offset += slot->length;
	return true;
}

bool
feed_seek(struct feed *feed, uint64_t offset, struct fsimg_error *err)
{
	if (!input_seek(feed->input, offset, err))
		return false;
	feed->taken = feed->filled;
	feed->offset = offset;
	feed->ended = false;
	return true;
}
