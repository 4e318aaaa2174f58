#include "base/arith.h"
#include "base/memory.h"
#include "io/device/device.h"

static uint64_t
start_of(const struct device *dev)
{
	return ((const struct window *)dev)->start;
}

static bool
window_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return device_read(dev->below, buffer, length, start_of(dev) + offset, err);
}

static bool
window_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return device_write(dev->below, data, length, start_of(dev) + offset, err);
}

static bool
window_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	return device_zero(dev->below, length, start_of(dev) + offset, err);
}

static uint64_t
window_next_data(struct device *dev, uint64_t offset)
{
	return device_next_data(dev->below, start_of(dev) + offset) - start_of(dev);
}

struct window
window_onto(struct device *below, uint64_t offset, uint64_t size_bytes)
{
	static const struct device_ops ops = {.read = window_read,
	    .write = window_write,
	    .zero = window_zero,
	    .next_data = window_next_data};
	uint64_t start = min_u64(offset, below->size_bytes);

	return (struct window){
	    {&ops, below, min_u64(size_bytes, below->size_bytes - start)}, start};
}

struct device *
window_open(struct device *below, uint64_t offset, uint64_t size_bytes, struct fsimg_error *err)
{
	struct window *window = allocate(1, sizeof(*window), err);

	if (window == NULL)
		return NULL;
	*window = window_onto(below, offset, size_bytes);
	return &window->dev;
}

uint64_t
window_start(const struct device *dev)
{
	return dev->ops->read == window_read ? start_of(dev) : 0;
}

uint64_t
window_origin(const struct device *top)
{
	while (top != NULL && top->ops->read != window_read)
		top = top->below;
	return top == NULL ? 0 : start_of(top);
}
