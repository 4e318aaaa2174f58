#include "io/read_batch.h"

#include "base/arith.h"
#include "base/sort.h"

#define RUN_BYTES MIB
#define GAP_BYTES (16 * KIB) /* reading across this much costs about as much as a new request */

static int
by_offset(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return a->offset != b->offset ? compare_u64(a->offset, b->offset)
				      : compare_u64(a->tag, b->tag);
}

/* How many of these requests one read can serve, and its length. */
static size_t
join(const struct request *run, size_t available, uint64_t *length)
{
	size_t count = 1;

	*length = run[0].length;
	for (; count < available; count++) {
		uint64_t start = run[count].offset - run[0].offset;

		if (start > *length + GAP_BYTES || start + run[count].length > RUN_BYTES)
			break;
		*length = max_u64(*length, start + run[count].length);
	}
	return count;
}

bool
batch_read(struct device *dev, request_list *requests, request_visitor *visit, void *context,
    struct fsimg_error *err)
{
	VECTOR(uint8_t) buffer = {0};
	bool ok = true;

	sort_by_place(requests->items, requests->count, sizeof(*requests->items), by_offset);
	for (size_t first = 0, count; ok && first < requests->count; first += count) {
		const struct request *run = &requests->items[first];
		uint64_t length;

		count = join(run, requests->count - first, &length);
		ok = vector_reserve(&buffer, length + 1, err);

		bool whole = ok && device_read(dev, buffer.items, length, run->offset, err);

		for (const struct request *r = run; ok && r < run + count; r++) {
			uint8_t *data = buffer.items + (r->offset - run->offset);
			struct request each = *r;

			for (; ok && each.tag - r->tag <= r->further_tags; each.tag++) {
				if (whole || device_read(dev, data, r->length, r->offset, err))
					ok = visit(context, &each, data, err);
				else
					ok = fsimg_is_loss(err) && visit(context, &each, NULL, err);
			}
		}
	}
	free(buffer.items);
	return ok;
}
