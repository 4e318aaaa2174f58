#include "io/device/caller.h"

#include "base/arith.h"
#include "base/memory.h"

#include <pthread.h>
#include <string.h>

struct callback_device {
	struct device dev;
	struct device_ops ops;
	struct fsimg_io io;
};

static const struct fsimg_io *
io_of(const struct device *dev)
{
	return &((const struct callback_device *)dev)->io;
}

/* Whatever code the caller gave, the rest of the library goes by these. */
static bool
callback_failed(enum fsimg_code code, const struct fsimg_error *theirs, struct fsimg_error *err)
{
	bool keeps_code = theirs->code == FSIMG_NO_MEMORY || theirs->code == FSIMG_INTERRUPTED;

	return fail(err, keeps_code ? theirs->code : code, "%.900s",
	    theirs->message[0] != '\0' ? theirs->message : "the image gives no reason for failing");
}

static bool
callback_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct fsimg_error theirs = {0};

	return io_of(dev)->read(io_of(dev)->context, buffer, length, offset, &theirs) ||
	    callback_failed(FSIMG_UNREADABLE, &theirs, err);
}

static bool
callback_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct fsimg_error theirs = {0};

	return io_of(dev)->write(io_of(dev)->context, data, length, offset, &theirs) ||
	    callback_failed(FSIMG_IO, &theirs, err);
}

static bool
callback_barrier(struct device *dev, struct fsimg_error *err)
{
	struct fsimg_error theirs = {0};

	return io_of(dev)->flush == NULL || io_of(dev)->flush(io_of(dev)->context, &theirs) ||
	    callback_failed(FSIMG_IO, &theirs, err);
}

static bool
callback_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	struct fsimg_error theirs = {0};

	if (!io_of(dev)->resize(io_of(dev)->context, size_bytes, &theirs))
		return callback_failed(FSIMG_IO, &theirs, err);
	dev->size_bytes = size_bytes;
	return true;
}

static uint64_t
knows_no_holes(struct device *dev, uint64_t offset)
{
	(void)dev;
	return offset;
}

struct device *
callback_device_open(const struct fsimg_io *io, struct fsimg_error *err)
{
	struct callback_device *device = device_new(sizeof(*device), NULL, NULL, err);

	if (device == NULL)
		return NULL;
	device->io = *io;
	device->ops = (struct device_ops){
	    .read = callback_read, .barrier = callback_barrier, .next_data = knows_no_holes};
	if (io->write != NULL) {
		device->ops.write = callback_write;
		device->ops.zero = device_write_zeros;
		device->ops.resize = io->resize == NULL ? NULL : callback_resize;
	}
	device->dev = (struct device){&device->ops, NULL, io->size_bytes};
	return &device->dev;
}

static bool
read_memory(void *bytes, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)err;
	if (length > 0)
		memcpy(buffer, (const char *)bytes + offset, length);
	return true;
}

static bool
write_memory(void *bytes, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)err;
	if (length > 0)
		memcpy((char *)bytes + offset, data, length);
	return true;
}

struct device *
memory_device_open(void *bytes, size_t size_bytes, bool writable, struct fsimg_error *err)
{
	return callback_device_open(&(struct fsimg_io){.context = bytes,
					.size_bytes = size_bytes,
					.read = read_memory,
					.write = writable ? write_memory : NULL},
	    err);
}

/* The lock is held throughout, since the caller's resize may move its bytes. */
struct growing {
	struct device dev;
	pthread_mutex_t lock;
};

static bool
lock_and_grow(struct device *dev, uint64_t end, struct fsimg_error *err)
{
	pthread_mutex_lock(&((struct growing *)dev)->lock);
	return end <= dev->below->size_bytes || device_resize(dev->below, end + end / 8, err);
}

static bool
unlock(struct device *dev, bool ok)
{
	pthread_mutex_unlock(&((struct growing *)dev)->lock);
	return ok;
}

static bool
growing_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return unlock(dev,
	    lock_and_grow(dev, offset + length, err) &&
		device_read(dev->below, buffer, length, offset, err));
}

static bool
growing_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return unlock(dev,
	    lock_and_grow(dev, offset + length, err) &&
		device_write(dev->below, data, length, offset, err));
}

static bool
growing_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return unlock(dev,
	    lock_and_grow(dev, offset + length, err) &&
		device_zero(dev->below, length, offset, err));
}

static void
growing_close(struct device *dev)
{
	pthread_mutex_destroy(&((struct growing *)dev)->lock);
}

struct device *
growing_open(struct device *below, struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = growing_read,
	    .write = growing_write,
	    .zero = growing_zero,
	    .next_data = knows_no_holes,
	    .close = growing_close};
	struct growing *growing = device_new(sizeof(*growing), &ops, below, err);

	if (growing == NULL)
		return NULL;
	growing->dev.size_bytes = INT64_MAX;
	pthread_mutex_init(&growing->lock, NULL);
	return &growing->dev;
}
