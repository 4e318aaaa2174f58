#include "common/holes.h"

#define LEAST_LIMIT_BYTES (UINT64_C(8) << 30)
#define SMALL_FILE_BYTES (64 << 10) /* not worth a look */

uint64_t
zeros_limit_bytes(const struct fsimg_volume *volume)
{
	const struct fsimg_info *info = fsimg_info(volume);

	return LEAST_LIMIT_BYTES + (info->truncated ? 0 : info->size_bytes);
}

struct fsimg_span
hole_past_limit(const struct fsimg_file *file, uint64_t limit_bytes, uint64_t *spent_bytes)
{
	uint64_t bytes = *spent_bytes;
	struct fsimg_span span;

	if (fsimg_stat(file)->size_bytes <= SMALL_FILE_BYTES)
		return (struct fsimg_span){0};
	for (uint64_t at = 0; fsimg_span_at(file, at, &span); at += span.length) {
		if (span.kind == FSIMG_SPAN_DATA)
			continue;
		if (span.length > limit_bytes - bytes)
			return span;
		bytes += span.length;
	}
	*spent_bytes = bytes;
	return (struct fsimg_span){0};
}
