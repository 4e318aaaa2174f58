/*
 * Most items arrive in order, and stay where they are. The stragglers are dealt into buckets by
 * place, which leaves little to compare, and are then merged in.
 */
#include "base/sort.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

#define FEW_ITEMS 64

typedef int comparison(const void *, const void *);

struct dealing {
	const uint8_t *items;
	size_t count, item_bytes;
	unsigned shift;
};

static uint64_t
bucket_of(const struct dealing *dealing, size_t index)
{
	uint64_t place;

	memcpy(&place, dealing->items + index * dealing->item_bytes, sizeof(place));
	return place >> dealing->shift;
}

/* Sets the shift so that there are no more buckets than items, and returns their count. */
static size_t
choose_buckets(struct dealing *dealing)
{
	uint64_t highest = 0;

	for (size_t i = 0; i < dealing->count; i++)
		highest = max_u64(highest, bucket_of(dealing, i));
	while (highest >> dealing->shift > dealing->count)
		dealing->shift++;
	return (size_t)(highest >> dealing->shift) + 1;
}

/* `ends` has a zero for each bucket and one more, and is left with where each bucket ends. */
static void
deal(const struct dealing *dealing, uint8_t *dealt, size_t *ends, size_t buckets)
{
	size_t bytes = dealing->item_bytes;

	for (size_t i = 0; i < dealing->count; i++)
		ends[bucket_of(dealing, i) + 1]++;
	for (size_t i = 1; i < buckets; i++)
		ends[i] += ends[i - 1];
	for (size_t i = 0; i < dealing->count; i++)
		memcpy(dealt + ends[bucket_of(dealing, i)]++ * bytes, dealing->items + i * bytes,
		    bytes);
}

static void
sort_bucket(uint8_t *items, size_t count, size_t bytes, comparison *compare)
{
	for (size_t i = 1; i < count; i++) {
		if (compare(items + (i - 1) * bytes, items + i * bytes) > 0) {
			qsort(items, count, bytes, compare);
			return;
		}
	}
}

/* Sorts the items into `dealt`. */
static void
sort_into(uint8_t *dealt, struct dealing dealing, comparison *compare)
{
	size_t buckets = choose_buckets(&dealing), bytes = dealing.item_bytes;
	size_t *ends = calloc(buckets + 1, sizeof(*ends));

	if (ends == NULL) {
		qsort(memcpy(dealt, dealing.items, dealing.count * bytes), dealing.count, bytes,
		    compare);
		return;
	}
	deal(&dealing, dealt, ends, buckets);
	for (size_t i = 0, start = 0; i < buckets; start = ends[i++])
		sort_bucket(dealt + start * bytes, ends[i] - start, bytes, compare);
	free(ends);
}

/*
 * Moves to `aside` both items of each pair that is out of order, since either may be the stray.
 * Returns how many stay.
 */
static size_t
sift(uint8_t *items, size_t count, size_t bytes, uint8_t *aside, comparison *compare)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const uint8_t *item = items + i * bytes;

		if (kept > 0 && compare(items + (kept - 1) * bytes, item) > 0) {
			memcpy(aside, items + --kept * bytes, bytes);
			memcpy(aside + bytes, item, bytes);
			aside += 2 * bytes;
		} else if (kept++ < i) {
			memcpy(items + (kept - 1) * bytes, item, bytes);
		}
	}
	return kept;
}

/* From the top down, into the room that follows the `kept` items. */
static void
merge(uint8_t *items, size_t kept, const uint8_t *others, size_t left, size_t bytes,
    comparison *compare)
{
	while (left > 0) {
		uint8_t *to = items + (kept + left - 1) * bytes;

		if (kept > 0 &&
		    compare(items + (kept - 1) * bytes, others + (left - 1) * bytes) > 0)
			memcpy(to, items + --kept * bytes, bytes);
		else
			memcpy(to, others + --left * bytes, bytes);
	}
}

void
sort_by_place(void *items, size_t count, size_t item_bytes, comparison *compare)
{
	/* Only the pages that the stragglers fill are ever touched. */
	uint8_t *aside = count > FEW_ITEMS ? malloc(count * item_bytes) : NULL;

	if (aside == NULL) {
		sort_bucket(items, count, item_bytes, compare);
		return;
	}

	size_t kept = sift(items, count, item_bytes, aside, compare), left = count - kept;
	uint8_t *room = (uint8_t *)items + kept * item_bytes;

	if (left > 0) {
		sort_into(room, (struct dealing){aside, left, item_bytes, 0}, compare);
		merge(
		    items, kept, memcpy(aside, room, left * item_bytes), left, item_bytes, compare);
	}
	free(aside);
}
