#include "support/recovery.h"

#include "api/handles.h"
#include "ffs/super.h"
#include "io/undo/apply.h"
#include "support/suite.h"

#include <string.h>

static bool
same_in(struct device *a, struct device *b, struct fsimg_range range)
{
	uint8_t *bytes = malloc(2 * range.length + 1);

	ok(device_read(a, bytes, range.length, range.offset, &error));
	ok(device_read(b, bytes + range.length, range.length, range.offset, &error));

	bool same = memcmp(bytes, bytes + range.length, range.length) == 0;

	free(bytes);
	return same;
}

static bool
same_around(struct device *a, struct device *b, struct fsimg_range range, struct fsimg_range spared)
{
	uint64_t end = range.offset + range.length,
		 resume = max_u64(range.offset, spared.offset + spared.length);
	struct fsimg_range head = {
	    range.offset, sub_capped(min_u64(end, spared.offset), range.offset)};

	return (head.length == 0 || same_in(a, b, head)) &&
	    (resume >= end || same_in(a, b, (struct fsimg_range){resume, end - resume}));
}

/* What it holds, and what it may have cut off and then brought back as zeros. */
static bool
add_suspects(struct device *overlay, range_list *ranges)
{
	uint64_t hidden = overlay_shown_bytes(overlay);
	struct fsimg_range rest = {hidden, sub_capped(overlay->below->size_bytes, hidden)};

	return overlay_ranges(overlay, ranges, &error) &&
	    (rest.length == 0 || vector_push(ranges, rest, &error));
}

/* They can differ only where an overlay of one of them has changed something. */
static bool
same_but_for(struct device *a, struct device *b, struct device *base, struct fsimg_range spared)
{
	struct device *sample = overlay_open(base, &error), *tops[] = {a, b};
	range_list ranges = {0};
	bool same = a->size_bytes == b->size_bytes;

	for (size_t i = 0; i < COUNT_OF(tops); i++) {
		for (struct device *dev = tops[i]; dev != base; dev = dev->below)
			ok(dev->ops != sample->ops || add_suspects(dev, &ranges));
	}
	for (size_t i = 0; same && i < ranges.count; i++) {
		struct fsimg_range range = ranges.items[i];

		range.length = min_u64(range.length, sub_capped(a->size_bytes, range.offset));
		same = same_around(a, b, range, spared);
	}
	free(ranges.items);
	device_close(sample);
	return same;
}

bool
same_bytes(struct device *a, struct device *b, struct device *base)
{
	return same_but_for(a, b, base, (struct fsimg_range){0});
}

bool
owns_up(struct device *image)
{
	struct fsimg_volume *volume = handle_open(image, NULL, &error);
	struct ffs_super_copy primary;

	ok(volume != NULL);

	bool marked = fsimg_info(volume)->outdated;

	ffs_primary_read(image, &primary);
	ck_assert(!marked || (!fsimg_info(volume)->clean && primary.sb.clean == 0));
	ck_assert(fsimg_finish(volume, &error) != marked);
	return marked;
}

/* A torn write of the superblock may leave just the flag that asks FreeBSD for a check. */
static bool
is_as(struct device *image, struct device *model, struct device *base)
{
	struct ffs_super_copy ours, theirs;

	ffs_primary_read(image, &ours);
	ffs_primary_read(model, &theirs);
	return ours.sb.clean == theirs.sb.clean &&
	    (ours.sb.flags | FS_NEEDSFSCK) == (theirs.sb.flags | FS_NEEDSFSCK) &&
	    memcmp(&ours.sb.cstotal, &theirs.sb.cstotal, sizeof(ours.sb.cstotal)) == 0 &&
	    same_but_for(
		image, model, base, (struct fsimg_range){ours.disk_offset, ours.sb.sbsize});
}

bool
assert_marked_or_whole(struct device *image, struct device *before, struct device *after)
{
	if (is_as(image, before, before) || is_as(image, after, before))
		return false;

	ck_assert_msg(owns_up(image), "without its journal, a torn image passes for whole");
	return true;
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

static void
assert_reads_as(struct device *image, struct device *journal_dev, struct device *before)
{
	struct undo_journal *journal = undo_load(journal_dev, &error);
	struct device *view = undo_view(journal, image, &error);

	ok(view != NULL && same_bytes(view, before, before));
	device_close(view);
	undo_close(journal);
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
	assert_reads_as(image, journal_dev, before);
	assert_leads_to(image, journal_dev, BACKWARD, before, before);
	if (after != NULL)
		assert_leads_to(image, journal_dev, FORWARD, after, before);
	return interrupted;
}
