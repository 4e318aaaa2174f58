/* The use of each part of a group. Of B blocks in P parts, part p starts with block p * B / P. */
#include "ffs/dump/dump.h"
#include "ffs/group.h"

static uint64_t
part_start(const struct ffs_super *sb, uint64_t parts, uint64_t part)
{
	return part * (sb->fpg / sb->frag) / parts * sb->frag;
}

uint64_t
ffs_part_of(struct volume *vol, uint64_t parts, uint64_t addr)
{
	const struct ffs_super *sb = &ffs_of(vol)->sb;
	uint64_t block = addr % sb->fpg / sb->frag;

	return addr / sb->fpg * parts + ((block + 1) * parts - 1) / (sb->fpg / sb->frag);
}

static uint64_t
overlap(struct frag_run a, struct frag_run b)
{
	return sub_capped(min_u64(a.addr + a.count, b.addr + b.count), max_u64(a.addr, b.addr));
}

/* `run` counts from the start of the volume. */
static void
measure(
    const struct ffs *fs, const struct group *group, struct frag_run run, struct fsimg_region *part)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t first = run.addr - group_base(sb, group->index), used = 0;
	uint64_t fixed =
	    overlap(run, group_metadata(sb, group->index)) + overlap(run, summary_area(sb));

	for (uint64_t frag = first; frag < first + run.count; frag++)
		used += !bitmap_test(&group->free_frags, frag);
	part->used_bytes = addr_offset(&fs->vol, used);
	part->fixed_bytes = addr_offset(&fs->vol, min_u64(fixed, used));
	part->clean = used == 0;
	part->time = fs->how.layout == FFS_UFS2 ? group->head.time : group->head.old_time;
}

bool
ffs_usage_of_parts(struct volume *vol, uint64_t parts, fsimg_region_visitor *visit, void *context,
    struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(vol);
	const struct ffs_super *sb = &fs->sb;
	struct group group;
	bool ok = true;

	if (!group_init(fs, &group, err))
		return false;
	for (uint64_t index = 0; ok && index < sb->ncg; index++) {
		bool is_read = group_read(fs, &group, index, err) &&
		    group_header_fault(fs, &group.head, index) == NULL;
		uint64_t frags = group_frags(sb, index);

		for (uint64_t i = 0; ok && i < parts && part_start(sb, parts, i) < frags; i++) {
			uint64_t start = part_start(sb, parts, i);
			struct frag_run run = {group_base(sb, index) + start,
			    min_u64(part_start(sb, parts, i + 1), frags) - start};
			struct fsimg_region part = {.index = index * parts + i,
			    .disk_offset = addr_offset(vol, run.addr),
			    .size_bytes = addr_offset(vol, run.count),
			    .lost = !is_read};

			if (is_read)
				measure(fs, &group, run, &part);
			ok = visit(context, &part, err);
		}
	}
	group_free(&group);
	return ok;
}
