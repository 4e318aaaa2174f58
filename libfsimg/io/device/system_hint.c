#include "io/device/system_hint.h"

struct hinting {
	struct device dev;
	struct system_hint hint;
};

static const struct device_ops ops = {PASSES_CHANGES};

struct device *
system_hint_open(struct device *below, struct system_hint hint, struct fsimg_error *err)
{
	struct hinting *hinting = device_new(sizeof(*hinting), &ops, below, err);

	if (hinting == NULL)
		return NULL;
	hinting->hint = hint;
	return &hinting->dev;
}

struct system_hint
system_hint_of(const struct device *dev)
{
	while (dev != NULL && dev->ops != &ops)
		dev = dev->below;
	return dev == NULL ? (struct system_hint){0} : ((const struct hinting *)dev)->hint;
}
