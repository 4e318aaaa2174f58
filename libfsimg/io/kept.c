#include "io/kept.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

#define MAX_STRETCH_BYTES (4 * MIB)

/* What a read earns. A stretch holds metadata too; and a miss earns a little, to try again. */
#define HIT_FACTOR 2
#define MISS_DIVISOR 8

const uint8_t *
kept_load(struct kept *kept, struct device *dev, uint64_t length, uint64_t offset)
{
	struct kept_stretch *stretch = &kept->stretches[kept->oldest];
	struct fsimg_error ignored;

	if (length > MAX_STRETCH_BYTES)
		return NULL;
	kept->longest_bytes = max_u64(kept->longest_bytes, length);
	if (length > kept->credit_bytes)
		return NULL;

	/* The end of a large file must not push out its start before that is read. */
	kept->credit_bytes =
	    min_u64(kept->credit_bytes - length, (KEPT_STRETCHES - 2) * kept->longest_bytes);
	stretch->length = 0;
	if (stretch->capacity < length) {
		free(stretch->bytes);
		stretch->bytes = malloc(length);
		stretch->capacity = stretch->bytes == NULL ? 0 : length;
	}
	if (stretch->bytes == NULL || !device_read(dev, stretch->bytes, length, offset, &ignored))
		return NULL;
	stretch->offset = offset;
	stretch->length = length;
	kept->oldest = (kept->oldest + 1) % KEPT_STRETCHES;
	return stretch->bytes;
}

bool
kept_read(struct kept *kept, void *buffer, size_t length, uint64_t offset)
{
	for (size_t i = 0; i < KEPT_STRETCHES; i++) {
		const struct kept_stretch *stretch = &kept->stretches[i];

		if (length == 0 || offset < stretch->offset ||
		    !fits_within(offset - stretch->offset, length, stretch->length))
			continue;
		memcpy(buffer, stretch->bytes + (offset - stretch->offset), length);
		kept->credit_bytes += HIT_FACTOR * length;
		return true;
	}
	kept->credit_bytes += length / MISS_DIVISOR;
	return false;
}

void
kept_free(struct kept *kept)
{
	for (size_t i = 0; i < KEPT_STRETCHES; i++)
		free(kept->stretches[i].bytes);
}
