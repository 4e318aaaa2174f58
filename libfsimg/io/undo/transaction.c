#include "io/undo/transaction.h"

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

			struct step step = {
			    at, (uint32_t)(end - at), first > 0 && steps->count == first};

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
		    device_read(overlay, buffer, step->length, step->offset, err) &&
		    device_write(overlay->below, buffer, step->length, step->offset, err);
		done += step->length;
		if (total > MAX_STEP_BYTES)
			progress_bytes(listener, "writing", done, total, &ignored);
	}
	free(buffer);
	return ok && device_barrier(overlay->below, err);
}
