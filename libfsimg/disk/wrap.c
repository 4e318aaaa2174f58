#include "disk/wrap.h"

#include "base/memory.h"
#include "disk/boot_area.h"
#include "disk/write.h"
#include "ufs/format.h"

#define ALIGNMENT_BYTES MIB

uint64_t
wrap_head_bytes(enum fsimg_wrapper wrapper)
{
	return wrapper == FSIMG_WRAP_NONE ? 0 : ALIGNMENT_BYTES;
}

uint64_t
wrap_tail_bytes(enum fsimg_wrapper wrapper)
{
	return wrapper == FSIMG_WRAP_GPT ? ALIGNMENT_BYTES : 0;
}

/* `slice` is the room for the plan's one slice. */
static struct disk_plan
plan_for(const struct fsimg_build_options *options, uint64_t image_bytes, uint8_t label_type,
    struct planned_part *slice)
{
	enum fsimg_wrapper wrapper = options->label;
	uint64_t sector_bytes = max_u64(options->sector_bytes, SECTOR_BYTES);
	uint64_t head = wrap_head_bytes(wrapper), tail = wrap_tail_bytes(wrapper);
	struct disk_plan plan = {.system = system_of(options->os),
	    .sector_bytes = sector_bytes,
	    .sectors = image_bytes / sector_bytes,
	    .heads = USUAL_HEADS,
	    .track_sectors = USUAL_TRACK_SECTORS};

	*slice = plan.letters[0] =
	    (struct planned_part){.type = type_for_system(plan.system, label_type),
		.start = head / sector_bytes,
		.length = max_u64(1, sub_capped(image_bytes, head + tail) / sector_bytes),
		.is_active = wrapper == FSIMG_WRAP_MBR};
	if (wrapper == FSIMG_WRAP_BSD) {
		plan.label_sectors = plan.sectors;
		plan.boot_code = options->bootstrap;
		plan.boot_code_bytes = options->bootstrap_bytes;
		return plan;
	}
	plan.outer = wrapper == FSIMG_WRAP_GPT ? OUTER_GPT : OUTER_MBR;
	plan.slices = slice;
	plan.slice_count = 1;
	if (plan.outer == OUTER_MBR || all_zero(slice->type.gpt, GUID_BYTES)) {
		slice->type = type_for_label(plan.system);
		plan.label_start = slice->start;
		plan.label_sectors = slice->length;
	}
	return plan;
}

static bool
check(const struct fsimg_build_options *options, const struct disk_plan *plan,
    struct fsimg_error *err)
{
	return table_check(plan, err) &&
	    (plan->label_sectors == 0 ||
		boot_code_leaves_room(
		    options->bootstrap, options->bootstrap_bytes, label_place(plan), err));
}

bool
wrap_check(const struct fsimg_build_options *options, struct fsimg_error *err)
{
	if (options->label > FSIMG_WRAP_BSD)
		return fail(err, FSIMG_INVALID, "there is no such kind of label");
	if (options->bootstrap_bytes > BOOT_AREA_BYTES)
		return fail(err, FSIMG_INVALID,
		    "the boot code has %zu bytes, and a boot area %" PRIu64,
		    options->bootstrap_bytes, BOOT_AREA_BYTES);
	if (options->label == FSIMG_WRAP_NONE)
		return true;

	struct planned_part slice;
	struct disk_plan plan = plan_for(options, options->size_bytes, BSD_FFS, &slice);

	return check(options, &plan, err);
}

bool
wrap_volume(struct device *image, uint64_t image_bytes, const struct fsimg_build_options *options,
    const struct volume *vol, uint64_t seed, struct fsimg_error *err)
{
	uint64_t head = wrap_head_bytes(options->label);

	if (options->bootstrap_bytes > 0 &&
	    !device_write(image, options->bootstrap, options->bootstrap_bytes, head, err))
		return false;
	if (options->label == FSIMG_WRAP_NONE)
		return true;
	if (sub_capped(image_bytes, head + wrap_tail_bytes(options->label)) < vol->size_bytes)
		return fail(
		    err, FSIMG_NO_SPACE, "the image has no room for both the volume and its label");

	struct planned_part slice;
	struct disk_plan plan = plan_for(options, image_bytes, vol->kind->label_type, &slice);

	plan.seed = seed ^ image_bytes << 20;
	plan.order = vol->order;
	plan.letters[0].block_bytes = vol->block_bytes;
	plan.letters[0].frag_bytes = vol->frag_bytes;
	return check(options, &plan, err) && table_write(image, &plan, err);
}
