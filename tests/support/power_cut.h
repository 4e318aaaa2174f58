/*
 * Cutting the power at every write. Run the work once, on devices that record what it writes, and
 * then look at each state in which a power cut could have left them:
 *
 *	struct power_cut *cut = power_cut_new();
 *	struct device *image = power_cut_watch(cut, fixture_device("lfs/v2-8k.img"));
 *	struct device *journal = power_cut_watch(cut, memory_device(GIB));
 *
 *	...change `image` and `journal`...
 *	power_cut_explore(cut, seed, 4, look, context);
 *	power_cut_free(cut);
 *
 * Within `look`, power_cut_survivor(cut, image) is the image as the cut left it.
 */
#ifndef SUPPORT_POWER_CUT_H
#define SUPPORT_POWER_CUT_H

#include "io/device/device.h"

struct power_cut;

struct power_cut *power_cut_new(void);

/* Closes the recording devices, and not those that they watch. */
void power_cut_free(struct power_cut *cut);

/* A device that reads and writes like `dev`, which itself stays as it is. At most four. */
struct device *power_cut_watch(struct power_cut *cut, struct device *dev);

/* The writes and barriers so far, on all the devices. Note it to learn when a commit was over. */
size_t power_cut_events(const struct power_cut *cut);

/* `events` of them had been issued when the power went. */
typedef void power_cut_visitor(void *context, struct power_cut *cut, size_t events);

/*
 * Cuts before the first event and after each. Each place is visited once with all its writes
 * whole, and `variants` more times: then each write since its device's last barrier is at random
 * kept, lost, or torn between sectors. Returns the number of visits.
 */
size_t power_cut_explore(struct power_cut *cut, uint64_t seed, unsigned variants,
    power_cut_visitor *visit, void *context);

/* Only during a visit, which may write to it. */
struct device *power_cut_survivor(struct power_cut *cut, const struct device *watched);

#endif
