#include "io/write_queue.h"

#include "base/memory.h"

#include <pthread.h>

#define SLOTS 4

struct slot {
	uint8_t *data;
	size_t length;
	uint64_t offset;
};

struct write_queue {
	struct device *dev;
	struct slot slots[SLOTS];
	bool threaded;
	pthread_t thread;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	uint64_t submitted, written;
	bool closing, failed;
	struct fsimg_error why;
};

static void *
write_behind(void *context)
{
	struct write_queue *queue = context;

	pthread_mutex_lock(&queue->lock);
	while (!queue->closing && !queue->failed) {
		if (queue->written == queue->submitted) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}

		const struct slot *slot = &queue->slots[queue->written % SLOTS];

		pthread_mutex_unlock(&queue->lock);

		bool ok =
		    device_write(queue->dev, slot->data, slot->length, slot->offset, &queue->why);

		pthread_mutex_lock(&queue->lock);
		queue->failed = !ok;
		queue->written++;
		pthread_cond_signal(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

struct write_queue *
queue_open(struct device *dev, size_t buffer_bytes, bool threaded, struct fsimg_error *err)
{
	struct write_queue *queue = allocate(1, sizeof(*queue), err);

	if (queue == NULL)
		return NULL;
	queue->dev = dev;
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
	for (size_t i = 0; i < (threaded ? SLOTS : 1); i++) {
		queue->slots[i].data = allocate(buffer_bytes, 1, err);
		if (queue->slots[i].data == NULL) {
			queue_close(queue);
			return NULL;
		}
	}

	/* Without a thread the same bytes are written, only slower. */
	queue->threaded =
	    threaded && pthread_create(&queue->thread, NULL, write_behind, queue) == 0;
	return queue;
}

void
queue_close(struct write_queue *queue)
{
	if (queue == NULL)
		return;
	if (queue->threaded) {
		pthread_mutex_lock(&queue->lock);
		queue->closing = true;
		pthread_cond_signal(&queue->changed);
		pthread_mutex_unlock(&queue->lock);
		pthread_join(queue->thread, NULL);
	}
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	for (size_t i = 0; i < SLOTS; i++)
		free(queue->slots[i].data);
	free(queue);
}

uint8_t *
queue_buffer(const struct write_queue *queue)
{
	return queue->slots[queue->submitted % SLOTS].data;
}

/* Submits `more` slots, and waits until no more than `most` are unwritten. */
static bool
wait_for_writer(struct write_queue *queue, uint64_t more, uint64_t most, struct fsimg_error *err)
{
	pthread_mutex_lock(&queue->lock);
	queue->submitted += more;
	pthread_cond_signal(&queue->changed);
	while (!queue->failed && queue->submitted - queue->written > most)
		pthread_cond_wait(&queue->changed, &queue->lock);

	bool failed = queue->failed;

	pthread_mutex_unlock(&queue->lock);
	if (failed)
		*err = queue->why;
	return !failed;
}

bool
queue_submit(struct write_queue *queue, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct slot *slot = &queue->slots[queue->submitted % SLOTS];

	if (!queue->threaded)
		return device_write(queue->dev, slot->data, length, offset, err);
	slot->length = length;
	slot->offset = offset;
	return wait_for_writer(queue, 1, SLOTS - 1, err);
}

bool
queue_drain(struct write_queue *queue, struct fsimg_error *err)
{
	return wait_for_writer(queue, 0, 0, err);
}
