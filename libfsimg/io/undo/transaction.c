#include "io/undo/transaction.h"

#include <string.h>

/* Which of the `last` ranges holds `offset`, or else their count. Cuts `*end` where that changes.
 */
static size_t
stage_at(const struct fsimg_range *last, size_t last_count, uint64_t offset, uint64_t *end)
{
	for (size_t i = 0; i < last_count; i++) {
		if (offset < last[i].offset) {
			*end = min_u64(*end, last[i].offset);
		} else if (offset - last[i].offset < last[i].length) {
			*end = min_u64(*end, last[i].offset + last[i].length);
			return i;
		}
	}
	return last_count;
}

static bool
plan_stage(const range_list *ranges, const struct fsimg_range *last, size_t last_count,
    size_t stage, step_list *steps, struct fsimg_error *err)
{
	size_t first = steps->count;

	for (size_t i = 0; i < ranges->count; i++) {
		uint64_t range_end = ranges->items[i].offset + ranges->items[i].length;

		for (uint64_t at = ranges->items[i].offset, end; at < range_end; at = end) {
			end = min_u64(range_end, at + MAX_STEP_BYTES);
			if (stage_at(last, last_count, at, &end) != stage)
				continue;

			struct step step = {.offset = at,
			    .length = (uint32_t)(end - at),
			    .after_barrier = first > 0 && steps->count == first};

			if (!vector_push(steps, step, err))
				return false;
		}
	}
	return true;
}

bool
transaction_plan(struct device *overlay, const struct fsimg_range *last, size_t last_count,
    step_list *steps, struct fsimg_error *err)
{
	range_list ranges = {0};
	bool ok = overlay_ranges(overlay, &ranges, err) &&
	    plan_stage(&ranges, last, last_count, last_count, steps, err);

	for (size_t stage = 0; ok && stage < last_count; stage++)
		ok = plan_stage(&ranges, last, last_count, stage, steps, err);
	free(ranges.items);
	return ok;
}

static bool
plan_mark(const struct mark *mark, const uint8_t *old, const uint8_t *new, bool after_barrier,
    step_list *steps, struct fsimg_error *err)
{
	struct step step = {
	    mark->range.offset, (uint32_t)mark->range.length, after_barrier, true, old, new};

	return vector_push(steps, step, err);
}

/* The record changes only while it is marked, so a write of it may be torn too. */
bool
transaction_plan_marked(
    struct device *overlay, struct mark *mark, step_list *steps, struct fsimg_error *err)
{
	memcpy(mark->led, mark->old, mark->range.length);
	memcpy(mark->led, mark->marked_old, SECTOR_BYTES);
	if ((mark->leads && !plan_mark(mark, mark->old, mark->led, false, steps, err)) ||
	    !plan_mark(mark, mark->leads ? mark->led : mark->old, mark->marked_old, mark->leads,
		steps, err))
		return false;

	size_t marking = steps->count;
	range_list ranges = {0};
	bool ok = overlay_ranges(overlay, &ranges, err) &&
	    plan_stage(&ranges, &mark->range, 1, 1, steps, err) &&
	    plan_mark(
		mark, mark->marked_old, mark->marked_new, steps->count == marking, steps, err) &&
	    plan_mark(mark, mark->marked_new, mark->new, true, steps, err);

	free(ranges.items);
	return ok;
}

static bool
step_read(struct device *dev, const struct step *step, const uint8_t *own, uint8_t *buffer,
    struct fsimg_error *err)
{
	if (own == NULL)
		return device_read(dev, buffer, step->length, step->offset, err);
	memcpy(buffer, own, step->length);
	return true;
}

bool
step_read_old(
    struct device *overlay, const struct step *step, uint8_t *buffer, struct fsimg_error *err)
{
	return step_read(overlay->below, step, step->old, buffer, err);
}

bool
step_read_new(
    struct device *overlay, const struct step *step, uint8_t *buffer, struct fsimg_error *err)
{
	return step_read(overlay, step, step->new, buffer, err);
}

bool
transaction_write(struct device *overlay, const step_list *steps,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	uint64_t done = 0, total = 0, longest = 1;
	struct fsimg_error ignored;

	for (size_t i = 0; i < steps->count; i++) {
		total += steps->items[i].length;
		longest = max_u64(longest, steps->items[i].length);
	}

	uint8_t *buffer = allocate(1, longest, err);
	bool ok = buffer != NULL;

	for (size_t i = 0; ok && i < steps->count; i++) {
		const struct step *step = &steps->items[i];

		ok = (!step->after_barrier || device_barrier(overlay->below, err)) &&
		    step_read_new(overlay, step, buffer, err) &&
		    device_write(overlay->below, buffer, step->length, step->offset, err);
		done += step->length;
		if (total > MAX_STEP_BYTES)
			progress_bytes(listener, "writing", done, total, &ignored);
	}
	free(buffer);
	return ok && device_barrier(overlay->below, err);
}
