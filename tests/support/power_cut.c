#include "support/power_cut.h"

#include "base/arith.h"
#include "io/device/overlay.h"
#include "support/suite.h"

#include <pthread.h>
#include <string.h>

#define MAX_DEVICES 4

/* Three overlays on the watched device: `dev.below` has every write. */
struct recorder {
	struct device dev;
	struct power_cut *cut;
	struct device *durable;  /* what its barriers have covered so far in the exploration */
	struct device *survivor; /* on top of that */
	size_t first_loose;      /* the event after its last barrier */
};

struct event {
	struct recorder *recorder;
	uint64_t offset, length;
	uint8_t *data;  /* NULL for a barrier or a change of size */
	bool is_resize; /* to `offset` */
};

struct power_cut {
	pthread_mutex_t lock;
	struct recorder *recorders[MAX_DEVICES];
	size_t recorder_count;
	VECTOR(struct event) events;
};

enum fate { KEPT, LOST, TORN_SHORT, TORN_ANYWHERE, FATES };

static void
record(struct device *dev, struct event event)
{
	struct recorder *recorder = (struct recorder *)dev;

	event.recorder = recorder;
	pthread_mutex_lock(&recorder->cut->lock);
	ok(vector_push(&recorder->cut->events, event, &error));
	pthread_mutex_unlock(&recorder->cut->lock);
}

static bool
record_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	record(dev,
	    (struct event){.offset = offset,
		.length = length,
		.data = memcpy(malloc(length + 1), data, length)});
	return device_write(dev->below, data, length, offset, err);
}

static bool
record_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	record(dev, (struct event){.offset = offset, .length = length, .data = calloc(1, length)});
	return device_zero(dev->below, length, offset, err);
}

static bool
record_barrier(struct device *dev, struct fsimg_error *err)
{
	(void)err;
	record(dev, (struct event){0});
	return true;
}

static bool
record_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	record(dev, (struct event){.offset = size_bytes, .is_resize = true});
	return device_pass_resize(dev, size_bytes, err);
}

struct power_cut *
power_cut_new(void)
{
	struct power_cut *cut = calloc(1, sizeof(*cut));

	pthread_mutex_init(&cut->lock, NULL);
	return cut;
}

struct device *
power_cut_watch(struct power_cut *cut, struct device *dev)
{
	static const struct device_ops ops = {.write = record_write,
	    .zero = record_zero,
	    .barrier = record_barrier,
	    .resize = record_resize};
	struct recorder *recorder =
	    device_new(sizeof(*recorder), &ops, overlay_open(dev, &error), &error);

	ck_assert_uint_lt(cut->recorder_count, MAX_DEVICES);
	recorder->cut = cut;
	recorder->durable = overlay_open(dev, &error);
	recorder->survivor = overlay_open(recorder->durable, &error);
	cut->recorders[cut->recorder_count++] = recorder;
	return &recorder->dev;
}

size_t
power_cut_events(const struct power_cut *cut)
{
	return cut->events.count;
}

struct device *
power_cut_survivor(struct power_cut *cut, const struct device *watched)
{
	ok(((const struct recorder *)watched)->cut == cut);
	return ((const struct recorder *)watched)->survivor;
}

static void
apply(const struct event *event, struct device *dev, enum fate fate, uint64_t *seed)
{
	uint64_t end = event->offset + event->length;
	uint64_t stop =
	    fate == TORN_SHORT ? event->offset + random_below(seed, event->length + 1) : end;

	if (fate == KEPT)
		ok(device_write(dev, event->data, event->length, event->offset, &error));
	for (uint64_t at = event->offset, next; fate >= TORN_SHORT && at < stop; at = next) {
		next = min_u64(end, round_up(at + 1, SECTOR_BYTES));
		if (fate == TORN_SHORT || random_below(seed, 2))
			ok(device_write(
			    dev, event->data + (at - event->offset), next - at, at, &error));
	}
}

/* Applies a device's writes since its last barrier; without a seed, whole. */
static void
apply_loose(const struct recorder *recorder, struct device *dev, size_t events, uint64_t *seed)
{
	for (size_t i = recorder->first_loose; i < events; i++) {
		const struct event *event = &recorder->cut->events.items[i];

		if (event->recorder != recorder)
			continue;
		if (event->data != NULL)
			apply(event, dev,
			    seed == NULL ? KEPT : (enum fate)random_below(seed, FATES), seed);
		else if (event->is_resize && (seed == NULL || random_below(seed, 2)))
			ok(device_resize(dev, event->offset, &error));
	}
}

size_t
power_cut_explore(struct power_cut *cut, uint64_t seed, unsigned variants, power_cut_visitor *visit,
    void *context)
{
	size_t last = cut->events.count;

	for (size_t i = 0; i < cut->recorder_count; i++) {
		overlay_clear(cut->recorders[i]->durable);
		cut->recorders[i]->first_loose = 0;
	}
	for (size_t events = 0; events <= last; events++) {
		const struct event *event = events == 0 ? NULL : &cut->events.items[events - 1];

		if (event != NULL && event->data == NULL && !event->is_resize) {
			apply_loose(event->recorder, event->recorder->durable, events, NULL);
			event->recorder->first_loose = events;
		}
		for (unsigned variant = 0; variant <= variants; variant++) {
			for (size_t i = 0; i < cut->recorder_count; i++) {
				struct device *survivor = cut->recorders[i]->survivor;

				overlay_clear(survivor);
				survivor->size_bytes = survivor->below->size_bytes;
				apply_loose(cut->recorders[i], survivor, events,
				    variant == 0 ? NULL : &seed);
			}
			visit(context, cut, events);
		}
	}
	return (last + 1) * (variants + 1);
}

void
power_cut_free(struct power_cut *cut)
{
	for (size_t i = 0; i < cut->recorder_count; i++) {
		struct recorder *recorder = cut->recorders[i];

		device_close(recorder->survivor);
		device_close(recorder->durable);
		device_close(recorder->dev.below);
		device_close(&recorder->dev);
	}
	for (size_t i = 0; i < cut->events.count; i++)
		free(cut->events.items[i].data);
	free(cut->events.items);
	pthread_mutex_destroy(&cut->lock);
	free(cut);
}
