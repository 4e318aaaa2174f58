#include "io/device/read_retry.h"

#include <stdatomic.h>

#define ATTEMPTS 2

struct wary {
	struct device dev;
	enum fsimg_code code;
	atomic_bool has_failed;
	struct fsimg_error first;
};

static bool
give_advice(const struct wary *wary, struct fsimg_error cause, struct fsimg_error *err)
{
	return fail(err, wary->code,
	    "%s; the disk may be failing, so work on a copy made by ddrescue", cause.message);
}

static bool
wary_read(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct wary *wary = (struct wary *)dev;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (device_read(dev->below, buffer, length, offset, err))
			return true;
	}
	if (!atomic_exchange(&wary->has_failed, true))
		wary->first = *err;
	return wary->code == FSIMG_IO && give_advice(wary, *err, err);
}

struct device *
wary_open(struct device *below, enum fsimg_code code, struct fsimg_error *err)
{
	static const struct device_ops ops = {.read = wary_read};
	struct wary *wary = device_new(sizeof(*wary), &ops, below, err);

	if (wary == NULL)
		return NULL;
	wary->code = code;
	return &wary->dev;
}

bool
wary_all_read(const struct device *dev, struct fsimg_error *err)
{
	const struct wary *wary = (const struct wary *)dev;

	return !wary->has_failed || give_advice(wary, wary->first, err);
}
