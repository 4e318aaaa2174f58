#include "io/device/read_retry.h"

#include <stdatomic.h>

#define ATTEMPTS 2

struct read_retry {
	struct device dev;
	enum fsimg_code code;
	atomic_bool has_failed;
	struct fsimg_error first;
};

static bool
give_advice(const struct read_retry *retry, struct fsimg_error cause, struct fsimg_error *err)
{
	if (error_advice(&cause).code == FSIMG_ADVISE_FETCH_AGAIN)
		return fail_advising(
		    err, retry->code, FSIMG_ADVISE_FETCH_AGAIN, "%s", cause.message);
	return fail_advising(
	    err, retry->code, FSIMG_ADVISE_RESCUE, "%s; the disk may be failing", cause.message);
}

static bool
read_and_retry(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct read_retry *retry = (struct read_retry *)dev;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (device_read(dev->below, buffer, length, offset, err))
			return true;
	}
	read_retry_blame(dev, err);
	return retry->code == FSIMG_IO && give_advice(retry, *err, err);
}

struct device *
read_retry_open(struct device *below, enum fsimg_code code, struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = read_and_retry, PASSES_CHANGES};
	struct read_retry *retry = device_new(sizeof(*retry), &ops, below, err);

	if (retry == NULL)
		return NULL;
	retry->code = code;
	return &retry->dev;
}

bool
read_retry_all_read(const struct device *dev, struct fsimg_error *err)
{
	const struct read_retry *retry = (const struct read_retry *)dev;

	return !retry->has_failed || give_advice(retry, retry->first, err);
}

void
read_retry_blame(struct device *dev, const struct fsimg_error *cause)
{
	struct read_retry *retry = (struct read_retry *)dev;

	if (!atomic_exchange(&retry->has_failed, true))
		retry->first = *cause;
}
