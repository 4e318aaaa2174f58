#include "support/recovery.h"

#include "io/undo/apply.h"
#include "support/suite.h"

#include <string.h>

static bool
same_in(struct device *a, struct device *b, struct fsimg_range range)
{
	uint8_t *bytes = malloc(2 * range.length);

	ok(device_read(a, bytes, range.length, range.offset, &error));
	ok(device_read(b, bytes + range.length, range.length, range.offset, &error));

	bool same = memcmp(bytes, bytes + range.length, range.length) == 0;

	free(bytes);
	return same;
}

/* They can differ only where an overlay of one of them holds something. */
bool
same_bytes(struct device *a, struct device *b, struct device *base)
{
	struct device *sample = overlay_open(base, &error), *tops[] = {a, b};
	range_list ranges = {0};
	bool same = true;

	for (size_t i = 0; i < COUNT_OF(tops); i++) {
		for (struct device *dev = tops[i]; dev != base; dev = dev->below)
			ok(dev->ops != sample->ops || overlay_ranges(dev, &ranges, &error));
	}
	for (size_t i = 0; same && i < ranges.count; i++)
		same = same_in(a, b, ranges.items[i]);
	free(ranges.items);
	device_close(sample);
	return same;
}

static void
assert_leads_to(struct device *image, struct device *journal_dev, enum direction direction,
    struct device *wanted, struct device *base)
{
	struct device *image_copy = overlay_open(image, &error),
		      *journal_copy = overlay_open(journal_dev, &error);
	struct undo_journal *journal = undo_load(journal_copy, &error);

	ok(journal != NULL && undo_apply(journal, image_copy, direction, false, &error));
	ck_assert_msg(same_bytes(image_copy, wanted, base), "%s gives other bytes",
	    direction == FORWARD ? "finishing" : "undoing");
	undo_close(journal);
	ok((journal = undo_load(journal_copy, &error)) != NULL);
	ck_assert(
	    !undo_is_interrupted(journal) && undo_is_in_effect(journal) == (direction == FORWARD));
	undo_close(journal);
	device_close(image_copy);
	device_close(journal_copy);
}

bool
assert_recoverable(
    struct device *image, struct device *journal_dev, struct device *before, struct device *after)
{
	struct undo_journal *journal = undo_load(journal_dev, &error);
	bool in_effect = journal != NULL && undo_is_in_effect(journal);
	bool interrupted = in_effect && undo_is_interrupted(journal);

	undo_close(journal);
	if (!in_effect) {
		ck_assert_msg(same_bytes(image, before, before),
		    "the image was touched before its journal was durable");
		return false;
	}
	ck_assert_msg(interrupted || after == NULL || same_bytes(image, after, before),
	    "a half-written change would go unnoticed");
	assert_leads_to(image, journal_dev, BACKWARD, before, before);
	if (after != NULL)
		assert_leads_to(image, journal_dev, FORWARD, after, before);
	return interrupted;
}
