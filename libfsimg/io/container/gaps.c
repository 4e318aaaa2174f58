#include "io/container/gaps.h"

#include "base/arith.h"
#include "io/container/container.h"

#define MAX_GAPS 1000000

bool
gaps_add(gap_list *gaps, uint64_t offset, uint64_t length, struct fsimg_error *err)
{
	length = min_u64(length, UINT64_MAX - offset);
	if (gaps->count > 0) {
		struct fsimg_range *last = &gaps->items[gaps->count - 1];

		if (offset <= last->offset + last->length) {
			last->length =
			    max_u64(last->length, sub_capped(offset + length, last->offset));
			return true;
		}
	}
	if (gaps->count == MAX_GAPS)
		return fail(
		    err, FSIMG_DAMAGED, "more than %d stretches of it are missing", MAX_GAPS);
	return length == 0 || vector_push(gaps, ((struct fsimg_range){offset, length}), err);
}

const struct fsimg_range *
gaps_next(const gap_list *gaps, uint64_t offset)
{
	size_t low = 0, high = gaps->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (gaps->items[middle].offset + gaps->items[middle].length <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < gaps->count ? &gaps->items[low] : NULL;
}

bool
gaps_avoided(const gap_list *gaps, uint64_t length, uint64_t offset, const char *why,
    struct fsimg_error *err)
{
	const struct fsimg_range *gap = gaps_next(gaps, offset);

	return gap == NULL || gap->offset >= offset + length ||
	    fail_container(err, "byte %" PRIu64 " %s", max_u64(offset, gap->offset), why);
}
