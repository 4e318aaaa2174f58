/* Large writes from a few buffers, made on a thread of their own if asked, in the order given. */
#ifndef IO_WRITE_QUEUE_H
#define IO_WRITE_QUEUE_H

#include "io/device/device.h"

struct write_queue;

struct write_queue *queue_open(
    struct device *dev, size_t buffer_bytes, bool threaded, struct fsimg_error *err);

/* What has been submitted but not drained may never be written. */
void queue_close(struct write_queue *queue);

/* The buffer to fill. It holds junk, and changes with each submission. */
uint8_t *queue_buffer(const struct write_queue *queue);

/* Writes the start of the buffer. A failure may show only in a later call. */
bool queue_submit(
    struct write_queue *queue, size_t length, uint64_t offset, struct fsimg_error *err);

/* Waits until all that was submitted is on the device. */
bool queue_drain(struct write_queue *queue, struct fsimg_error *err);

#endif
