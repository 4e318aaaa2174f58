#include "io/device/write_counter.h"

struct write_counter {
	struct device dev;
	struct fsimg_write_stats *stats;
	uint64_t head; /* where the last write ended */
};

static bool
count_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct write_counter *counter = (struct write_counter *)dev;

	counter->stats->writes++;
	counter->stats->bytes += length;
	counter->stats->seeks += offset != counter->head;
	counter->head = offset + length;
	return device_write(dev->below, data, length, offset, err);
}

static bool
count_barrier(struct device *dev, struct fsimg_error *err)
{
	((struct write_counter *)dev)->stats->flushes++;
	return device_barrier(dev->below, err);
}

struct device *
write_counter_open(struct device *below, struct fsimg_write_stats *stats, struct fsimg_error *err)
{
	static const struct device_ops ops = {.write = count_write,
	    .zero = device_pass_zero,
	    .barrier = count_barrier,
	    .resize = device_pass_resize};
	struct write_counter *counter = device_new(sizeof(*counter), &ops, below, err);

	if (counter == NULL)
		return NULL;
	counter->stats = stats;
	return &counter->dev;
}
