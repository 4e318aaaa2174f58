#include "io/undo/transaction.h"

#include "codec/endian.h"

#include <string.h>

/*
 * Which of the `last` ranges holds `offset`, or else their count. Cuts `*end` where that changes.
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
plan_stage(struct device *overlay, const range_list *ranges, const struct fsimg_range *last,
    size_t last_count, size_t stage, step_list *steps, struct fsimg_error *err)
{
	size_t first = steps->count;

	for (size_t i = 0; i < ranges->count; i++) {
		uint64_t range_end = ranges->items[i].offset + ranges->items[i].length;

		for (uint64_t at = ranges->items[i].offset, end; at < range_end; at = end) {
			end = min_u64(range_end, at + MAX_STEP_BYTES);
			if (stage_at(last, last_count, at, &end) != stage)
				continue;

			struct step step = {.offset = window_start(overlay->below) + at,
			    .length = (uint32_t)(end - at),
			    .after_barrier = first > 0 && steps->count == first,
			    .overlay = overlay};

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
	    plan_stage(overlay, &ranges, last, last_count, last_count, steps, err);

	for (size_t stage = 0; ok && stage < last_count; stage++)
		ok = plan_stage(overlay, &ranges, last, last_count, stage, steps, err);
	free(ranges.items);
	return ok;
}

static bool
plan_mark(struct fsimg_range range, const uint8_t *old, const uint8_t *new, bool after_barrier,
    step_list *steps, struct fsimg_error *err)
{
	struct step step = {.offset = range.offset,
	    .length = (uint32_t)range.length,
	    .after_barrier = after_barrier,
	    .is_mark = true,
	    .old = old,
	    .new = new};

	return vector_push(steps, step, err);
}

/* The record changes only while it is marked, so a write of it may be torn too. */
bool
transaction_plan_marked(
    struct device *overlay, struct mark *mark, step_list *steps, struct fsimg_error *err)
{
	struct fsimg_range range = {
	    window_start(overlay->below) + mark->range.offset, mark->range.length};

	memcpy(mark->led, mark->old, mark->range.length);
	memcpy(mark->led, mark->marked_old, SECTOR_BYTES);
	if ((mark->leads && !plan_mark(range, mark->old, mark->led, false, steps, err)) ||
	    !plan_mark(range, mark->leads ? mark->led : mark->old, mark->marked_old, mark->leads,
		steps, err))
		return false;

	size_t marking = steps->count;
	range_list ranges = {0};
	bool ok = overlay_ranges(overlay, &ranges, err) &&
	    plan_stage(overlay, &ranges, &mark->range, 1, 1, steps, err) &&
	    plan_mark(
		range, mark->marked_old, mark->marked_new, steps->count == marking, steps, err) &&
	    plan_mark(range, mark->marked_new, mark->new, true, steps, err);

	free(ranges.items);
	return ok;
}

bool
transaction_plan_size(const struct device *image, uint64_t size_bytes, struct size_change *change,
    step_list *steps, struct fsimg_error *err)
{
	struct step step = {
	    .length = SIZE_STEP_BYTES, .old = change->old, .new = change->new, .is_size = true};

	put64(change->old, LITTLE, image->size_bytes);
	put64(change->new, LITTLE, size_bytes);
	return size_bytes == image->size_bytes || vector_push(steps, step, err);
}

bool
transaction_plan_cut(
    struct device *image, uint64_t size_bytes, step_list *steps, struct fsimg_error *err)
{
	bool is_first = true;

	for (uint64_t at = size_bytes; (at = device_next_data(image, at)) < image->size_bytes;
	     at += MAX_STEP_BYTES, is_first = false) {
		struct step step = {.offset = at,
		    .length = (uint32_t)min_u64(MAX_STEP_BYTES, image->size_bytes - at),
		    .after_barrier = is_first};

		if (!vector_push(steps, step, err))
			return false;
	}
	return true;
}

bool
step_read_old(
    struct device *image, const struct step *step, uint8_t *buffer, struct fsimg_error *err)
{
	uint64_t present = min_u64(step->length, sub_capped(image->size_bytes, step->offset));

	if (step->old != NULL) {
		memcpy(buffer, step->old, step->length);
		return true;
	}
	memset(buffer + present, 0, step->length - present);
	return present == 0 || device_read(image, buffer, present, step->offset, err);
}

bool
step_read_new(const struct step *step, uint8_t *buffer, struct fsimg_error *err)
{
	if (step->overlay != NULL)
		return device_read(step->overlay, buffer, step->length,
		    step->offset - window_start(step->overlay->below), err);
	if (step->new != NULL)
		memcpy(buffer, step->new, step->length);
	else
		memset(buffer, 0, step->length);
	return true;
}

bool
transaction_begin(struct device *image, uint64_t size_bytes, struct fsimg_error *err)
{
	return size_bytes <= image->size_bytes ||
	    (device_resize(image, size_bytes, err) && device_barrier(image, err));
}

bool
transaction_end(struct device *image, uint64_t size_bytes, struct fsimg_error *err)
{
	return device_barrier(image, err) &&
	    (size_bytes == image->size_bytes ||
		(device_resize(image, size_bytes, err) && device_barrier(image, err)));
}

static bool
is_cut(const struct step *step)
{
	return step->overlay == NULL && step->new == NULL;
}

bool
transaction_write(struct device *image, const step_list *steps,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	size_t first = steps->count > 0 && steps->items[0].is_size, end = first;
	uint64_t size_bytes = first > 0 ? get64(steps->items[0].new, LITTLE) : image->size_bytes;
	uint64_t done = 0, total = 0, longest = 1;
	struct fsimg_error ignored;

	for (; end < steps->count && !is_cut(&steps->items[end]); end++) {
		total += steps->items[end].length;
		longest = max_u64(longest, steps->items[end].length);
	}

	uint8_t *buffer = allocate(1, longest, err);
	bool ok = buffer != NULL && transaction_begin(image, size_bytes, err);

	for (size_t i = first; ok && i < end; i++) {
		const struct step *step = &steps->items[i];

		ok = (!step->after_barrier || device_barrier(image, err)) &&
		    step_read_new(step, buffer, err) &&
		    device_write(image, buffer, step->length, step->offset, err);
		done += step->length;
		if (total > MAX_STEP_BYTES)
			progress_bytes(listener, "writing", done, total, &ignored);
	}
	free(buffer);
	return ok && transaction_end(image, size_bytes, err);
}
