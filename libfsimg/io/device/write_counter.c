#include "io/device/write_counter.h"

struct meter {
	struct device dev;
	struct fsimg_write_stats *stats;
	uint64_t head; /* where the last write ended */
};

static bool
meter_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct meter *meter = (struct meter *)dev;

	meter->stats->writes++;
	meter->stats->bytes += length;
	meter->stats->seeks += offset != meter->head;
	meter->head = offset + length;
	return device_write(dev->below, data, length, offset, err);
}

static bool
meter_barrier(struct device *dev, struct fsimg_error *err)
{
	((struct meter *)dev)->stats->flushes++;
	return device_barrier(dev->below, err);
}

struct device *
meter_open(struct device *below, struct fsimg_write_stats *stats, struct fsimg_error *err)
{
	static const struct device_ops ops = {.write = meter_write, .barrier = meter_barrier};
	struct meter *meter = device_new(sizeof(*meter), &ops, below, err);

	if (meter == NULL)
		return NULL;
	meter->stats = stats;
	return &meter->dev;
}
