/*
 * A volume whose landmarks are all in place is beyond doubt. Where some are missing, something else
 * may have taken their place, so the disk around them is searched for other volumes.
 */
#include "image/candidates.h"

#include "image/formats.h"
#include "image/scan.h"
#include "image/survey.h"

#include <stdio.h>

#define NEAR_START_BYTES (256 * MIB)
#define NEAR_LANDMARK_BYTES (1024 * MIB) /* as far as FFS superblocks lie apart */
#define FIRST_BACKUP_BYTES (256 * KIB)   /* FFS has one within so many */
#define NAMED_MOST 8

/* Of a score. */
enum { LANDMARK_POINTS = 100, ROOT_POINTS = 50, CLEAR_LEAD = 25 };

struct candidate
candidate_of(struct volume *vol)
{
	struct candidate candidate = {.format = vol->format};

	vol->kind->identity->weigh(vol, &candidate.evidence);
	return candidate;
}

bool
same_volume(const struct evidence *a, const struct evidence *b)
{
	return a->id == b->id && a->shape == b->shape && a->size_bytes == b->size_bytes;
}

struct search {
	struct device *dev;
	candidate_list *list;
};

static bool
add_candidate(void *context, const struct fsimg_sighting *sighting, struct fsimg_error *err)
{
	const struct search *search = context;
	struct window window = window_onto(search->dev, sighting->offset_bytes, UINT64_MAX);
	struct volume *vol = volume_peek(&window.dev, sighting->superblock_sector, err);

	if (vol == NULL)
		return err->code == FSIMG_NOT_A_VOLUME || fsimg_is_loss(err);

	struct candidate found = candidate_of(vol);

	volume_close(vol);
	found.offset_bytes = sighting->offset_bytes;
	for (size_t i = 0; i < search->list->count; i++) {
		const struct candidate *known = &search->list->items[i];

		if (known->offset_bytes == found.offset_bytes &&
		    same_volume(&known->evidence, &found.evidence))
			return true;
	}
	return vector_push(search->list, found, err);
}

/* What cannot be read holds no candidate. */
bool
candidates_find(struct device *dev, struct fsimg_range range, const struct fsimg_listener *listener,
    candidate_list *list, struct fsimg_error *err)
{
	return scan_image(dev, range, listener, add_candidate, &(struct search){dev, list}, err) ||
	    err->code == FSIMG_UNREADABLE;
}

static void
name_candidate(const struct device *dev, const struct fsimg_listener *listener,
    const struct candidate *candidate)
{
	const struct evidence *evidence = &candidate->evidence;
	uint64_t start = window_origin(dev) + candidate->offset_bytes;
	struct fsimg_advice advice = ADVICE(FSIMG_ADVISE_OPEN_CANDIDATE);
	int length = snprintf(advice.subject, sizeof(advice.subject), "%" PRIu64 " %" PRIu64,
	    start / SECTOR_BYTES, evidence->superblock_offset / SECTOR_BYTES);

	if (start % SECTOR_BYTES != 0 || length >= (int)sizeof(advice.subject))
		advice = ADVICE(FSIMG_ADVISE_SCAN);
	note_advising(listener, advice,
	    "a volume (%s, %" PRIu64 " MiB) may start at byte %" PRIu64
	    ": %u of %u places tested fit it",
	    fsimg_format_name(candidate->format), div_up(evidence->size_bytes, MIB), start,
	    evidence->found + evidence->has_primary + evidence->has_root,
	    evidence->found + evidence->missing + 2);
}

bool
name_volumes_within(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	candidate_list list = {0};
	bool ok = listener->note == NULL ||
	    candidates_find(dev, (struct fsimg_range){0, NEAR_START_BYTES}, listener, &list, err) ||
	    err->code == FSIMG_LIMIT;

	for (size_t i = 0; ok && i < min_u64(list.count, NAMED_MOST); i++)
		name_candidate(dev, listener, &list.items[i]);
	free(list.items);
	return ok;
}

static unsigned
score_of(const struct evidence *evidence)
{
	return LANDMARK_POINTS * (evidence->found + evidence->has_primary) /
	    (evidence->found + evidence->missing + 1) +
	    ROOT_POINTS * evidence->has_root;
}

/* Within one second, the emptier one is the newer. */
static bool
is_later(struct volume *a, struct volume *b)
{
	struct fsimg_info first, second;

	volume_describe(a, &first);
	volume_describe(b, &second);
	return first.time != second.time ? first.time > second.time
					 : first.inodes_used < second.inodes_used;
}

struct volume *
better_volume(struct volume *a, struct volume *b)
{
	const struct evidence first = candidate_of(a).evidence, second = candidate_of(b).evidence;

	if (score_of(&first) >= score_of(&second) + CLEAR_LEAD)
		return a;
	return score_of(&second) >= score_of(&first) + CLEAR_LEAD || is_later(b, a) ? b : a;
}

bool
sighting_is_covered(struct device *image, const struct fsimg_sighting *sighting, bool *is_covered,
    struct fsimg_error *err)
{
	struct window window = window_onto(image, sighting->offset_bytes, UINT64_MAX);
	struct volume *seen = volume_peek(&window.dev, sighting->superblock_sector, err);
	struct volume *usual = seen == NULL ? NULL : volume_peek(&window.dev, 0, err);
	bool ok = usual != NULL || err->code == FSIMG_NOT_A_VOLUME || fsimg_is_loss(err);

	*is_covered = true;
	if (usual != NULL) {
		const struct evidence ours = candidate_of(seen).evidence,
				      theirs = candidate_of(usual).evidence;

		*is_covered = ours.id != theirs.id || ours.shape != theirs.shape;
	}
	volume_close(usual);
	volume_close(seen);
	return ok;
}

static bool
takes_a_landmark(const struct candidate *other, const struct evidence *ours)
{
	for (unsigned i = 0; i < ours->missing; i++) {
		if (ours->missing_at[i] - other->offset_bytes < other->evidence.size_bytes)
			return true;
	}
	return false;
}

/* A volume can be made over another and miss all its landmarks. */
static bool
is_made_over(const struct candidate *other, const struct evidence *ours)
{
	const struct evidence *theirs = &other->evidence;

	return other->offset_bytes == 0 && theirs->id != ours->id && theirs->shape != ours->shape &&
	    theirs->time > ours->time && theirs->has_root && theirs->found > theirs->missing;
}

/* Whether the disk bears out a chosen superblock as well for a volume that starts further in. */
static bool
is_true_home(const struct candidate *other, const struct evidence *ours)
{
	return other->offset_bytes != 0 && other->evidence.has_root &&
	    score_of(&other->evidence) >= score_of(ours);
}

/*
 * Not every other volume is a rival. An image in a file lies between our landmarks, and of an
 * earlier volume only scraps are left. A copy that differs only in its id, or in all but that, is
 * our own, damaged.
 */
static bool
is_rival(const struct candidate *other, const struct evidence *ours)
{
	const struct evidence *theirs = &other->evidence;

	if (is_made_over(other, ours))
		return true;
	if (other->offset_bytes == 0)
		return theirs->id != ours->id &&
		    (theirs->shape != ours->shape || theirs->size_bytes != ours->size_bytes) &&
		    score_of(theirs) + CLEAR_LEAD > score_of(ours);
	if (theirs->id == ours->id && theirs->has_root && !ours->has_root)
		return true;
	return theirs->has_root && takes_a_landmark(other, ours) &&
	    (theirs->missing == 0 || theirs->time > ours->time ||
		score_of(theirs) > score_of(ours));
}

static bool
has_two_primaries(struct device *dev)
{
	unsigned count = 0;

	for (const struct format *const *kind = formats; *kind != NULL; kind++)
		count += (*kind)->primary(dev).is_sound;
	return count > 1;
}

/* Around the first missing landmark, and around the last. */
static bool
search_near(
    struct volume *vol, const struct evidence *ours, candidate_list *list, struct fsimg_error *err)
{
	uint64_t first = ours->has_root && ours->missing > 0 ? UINT64_MAX : 0, last = 0;

	for (unsigned i = 0; i < ours->missing; i++) {
		first = min_u64(first, ours->missing_at[i]);
		last = max_u64(last, ours->missing_at[i]);
	}

	uint64_t start = sub_capped(first, NEAR_LANDMARK_BYTES),
		 middle = add_capped(first, NEAR_LANDMARK_BYTES);
	uint64_t resume = max_u64(middle, sub_capped(last, NEAR_LANDMARK_BYTES));
	uint64_t end = add_capped(last, NEAR_LANDMARK_BYTES);

	return candidates_find(vol->uncached, (struct fsimg_range){start, middle - start},
		   &vol->listener, list, err) &&
	    (end <= resume || resume >= vol->uncached->size_bytes ||
		candidates_find(vol->uncached, (struct fsimg_range){resume, end - resume},
		    &vol->listener, list, err));
}

static bool
refuse(struct volume *vol, const struct candidate *ours, const struct candidate *rivals,
    size_t count, struct fsimg_error *err)
{
	if (ours->evidence.superblock_offset != 0 && !vol->is_chosen)
		name_candidate(vol->uncached, &vol->listener, ours);
	for (size_t i = 0; i < min_u64(count, NAMED_MOST); i++)
		name_candidate(vol->uncached, &vol->listener, &rivals[i]);
	return fail_advising(err, FSIMG_AMBIGUOUS, FSIMG_ADVISE_CHOOSE_VOLUME,
	    "%s, so nothing was written",
	    vol->is_chosen ? "that superblock is of a volume that starts further in"
		: rivals[0].offset_bytes == 0 ? "it is not clear which superblock is the right one"
					      : "another volume lies within this one");
}

typedef bool rival_test(const struct candidate *other, const struct evidence *ours);

/* Fails if any in the list is a rival. */
static bool
stands_alone(struct volume *vol, const struct candidate *ours, candidate_list *list,
    rival_test *test, struct fsimg_error *err)
{
	size_t rivals = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (test(&list->items[i], &ours->evidence))
			list->items[rivals++] = list->items[i];
	}
	return rivals == 0 || refuse(vol, ours, list->items, rivals, err);
}

bool
volume_is_certain(struct volume *vol, struct fsimg_error *err)
{
	const struct fsimg_listener quiet = {0};
	const struct candidate ours = candidate_of(vol);
	const struct evidence *evidence = &ours.evidence;
	struct device *dev = vol->uncached;
	candidate_list list = {0};
	bool ok;

	if (vol->is_chosen) {
		ok = candidates_find(dev,
			 (struct fsimg_range){evidence->superblock_offset, SECTOR_BYTES}, &quiet,
			 &list, err) &&
		    stands_alone(vol, &ours, &list, is_true_home, err);
	} else if (evidence->dissent_offset != 0) {
		struct candidate other = ours;

		other.evidence.superblock_offset = evidence->dissent_offset;
		ok = refuse(vol, &ours, &other, 1, err);
	} else if (evidence->has_root && evidence->missing == 0 && !has_two_primaries(dev)) {
		ok = candidates_find(
			 dev, (struct fsimg_range){0, FIRST_BACKUP_BYTES}, &quiet, &list, err) &&
		    stands_alone(vol, &ours, &list, is_made_over, err);
	} else {
		ok = search_near(vol, evidence, &list, err) &&
		    stands_alone(vol, &ours, &list, is_rival, err);
	}
	free(list.items);
	return ok;
}
