#include "build/target.h"

#include "base/hash.h"

bool
check_block_size(
    const char *what, uint64_t bytes, uint64_t least, uint64_t most, struct fsimg_error *err)
{
	return bytes == 0 || (is_power_of_two(bytes) && bytes >= least && bytes <= most) ||
	    fail(err, FSIMG_INVALID,
		"the %s size must be a power of two from %" PRIu64 " to %" PRIu64 ", not %" PRIu64,
		what, least, most, bytes);
}

uint64_t
wanted_free_bytes(const struct fsimg_build_options *options, uint64_t data_bytes,
    uint64_t minfree_percent, uint64_t spare_bytes)
{
	uint64_t bytes = max_u64(options->free_bytes, spare_bytes),
		 percent = div_up(data_bytes, 100);

	return max_u64(
	    bytes == 0 ? 0 : bytes + percent * minfree_percent, percent * options->free_percent);
}

uint64_t
plan_random(const struct build_plan *plan, uint64_t index)
{
	return split_mix(plan->seed + (index + 1) * GOLDEN_RATIO) % INT32_MAX + 1;
}
