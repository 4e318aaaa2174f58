#include "disk/write.h"

#include "base/hash.h"
#include "base/memory.h"
#include "disk/boot_area.h"

#define MAX_WIDE_SECTORS (UINT64_C(1) << 48)

uint64_t
next_id(uint64_t *seed)
{
	*seed += GOLDEN_RATIO;
	return split_mix(*seed);
}

/* Beyond an MBR, boot code may use the gap before the first slice. */
static uint64_t
boot_code_room(const struct disk_plan *plan)
{
	uint64_t first = plan->sectors;

	if (plan->outer != OUTER_MBR)
		return plan->outer == OUTER_GPT ? SECTOR_BYTES : BOOT_AREA_BYTES;
	for (size_t i = 0; i < plan->slice_count; i++) {
		if (plan->slices[i].length > 0)
			first = min_u64(first, plan->slices[i].start);
	}
	return first * plan->sector_bytes;
}

bool
table_check(const struct disk_plan *plan, struct fsimg_error *err)
{
	uint64_t most = plan->outer == OUTER_MBR || plan->system->label_version == 0
	    ? UINT32_MAX
	    : MAX_WIDE_SECTORS - 1;

	if ((plan->outer == OUTER_MBR || plan->label_sectors > 0) && plan->sectors > most)
		return fail(err, FSIMG_LIMIT,
		    "an MBR or a disklabel describes less than %" PRIu64 " TiB; use a GPT",
		    (most + 1) * plan->sector_bytes / (KIB * GIB));
	if (plan->outer == OUTER_MBR && plan->slice_count > MBR_SLOTS - 1 + MAX_LOGICAL)
		return fail(err, FSIMG_LIMIT, "an MBR leads to at most %d partitions; use a GPT",
		    MBR_SLOTS - 1 + MAX_LOGICAL);
	if (plan->boot_code_bytes > boot_code_room(plan))
		return fail(err, FSIMG_INVALID,
		    "the boot code has %zu bytes, and there is room for %" PRIu64,
		    plan->boot_code_bytes, boot_code_room(plan));
	return plan->outer != OUTER_NONE ||
	    boot_code_leaves_room(plan->boot_code, plan->boot_code_bytes, label_place(plan), err);
}

bool
table_write(struct device *image, const struct disk_plan *plan, struct fsimg_error *err)
{
	uint64_t seed = plan->seed;
	size_t in_mbr = plan->outer == OUTER_NONE ? 0 : SECTOR_BYTES;

	return (plan->boot_code_bytes <= in_mbr ||
		   device_write(image, plan->boot_code + in_mbr, plan->boot_code_bytes - in_mbr,
		       in_mbr, err)) &&
	    (plan->label_sectors == 0 || label_write(image, plan, &seed, err)) &&
	    (plan->outer != OUTER_GPT || gpt_write(image, plan, &seed, err)) &&
	    (plan->outer == OUTER_NONE || mbr_write(image, plan, &seed, err));
}
