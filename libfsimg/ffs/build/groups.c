/* The group headers, summaries and superblocks of a new volume. */
#include "ffs/build/geometry.h"
#include "ffs/build/target.h"
#include "ffs/group.h"
#include "ffs/recovery_block.h"
#include "ffs/super.h"

#define READY_INODE_BLOCKS 2 /* the least that a UFS2 group starts with */

static void
mark_free(const struct ffs_super *sb, struct group *group, struct frag_run run, bool is_free)
{
	bitmap_fill(
	    &group->free_frags, run.addr - group_base(sb, group->index), run.count, is_free);
}

static void
fill_group(const struct ffs_target *ffs, struct group *group, uint64_t index)
{
	const struct ffs_super *sb = &ffs->fs.sb;
	const struct group_space *space = &ffs->placer.groups.items[index];
	uint64_t start = index == 0 ? ffs_summary_end(&ffs->fs, ffs->target.plan)
				    : group_base(sb, index) + sb->dblkno;

	group_reset(&ffs->fs, group, index);
	mark_free(sb, group, (struct frag_run){start, space->frontier - start}, false);
	for (size_t list = 0; list < FFS_MAX_FRAG; list++) {
		for (size_t gap = space->gaps[list]; gap != 0;
		     gap = ffs->placer.gaps.items[gap - 1].next)
			mark_free(sb, group, ffs->placer.gaps.items[gap - 1].run, true);
	}
	bitmap_fill(&group->used_inodes, 0, space->inodes, true);
	group->head.cs.ndir = space->directories;
	if (ffs->fs.how.layout == FFS_UFS2) {
		/* A kernel expects the block after the one it allocates from to be ready. */
		uint64_t blocks = max_u64(div_up(space->inodes, sb->inopb) + 1, READY_INODE_BLOCKS);

		group->head.initediblk = min_u64(sb->ipg, blocks * sb->inopb);
		group->head.time = sb->time;
	} else {
		group->head.old_time = sb->time;
	}
	group_seal(&ffs->fs, group);
}

static bool
zero_free_inodes(const struct ffs_target *ffs, const struct group *group, struct fsimg_error *err)
{
	const struct ffs *fs = &ffs->fs;
	uint64_t table = ffs_inode_offset(fs, group->index * fs->sb.ipg),
		 bytes = fs->vol.inode_bytes;
	uint64_t used = ffs->placer.groups.items[group->index].inodes;
	uint64_t ready = fs->how.layout == FFS_UFS2 ? group->head.initediblk : fs->sb.ipg;

	/* A disk zeroes whole sectors without being sent them. */
	uint64_t middle = min_u64(round_up(used, fs->sb.inopb), ready);

	return (group->index != 0 ||
		   device_zero(fs->vol.dev, FSIMG_ROOT_INO * bytes, table, err)) &&
	    device_zero(fs->vol.dev, (middle - used) * bytes, table + used * bytes, err) &&
	    device_zero(fs->vol.dev, (ready - middle) * bytes, table + middle * bytes, err);
}

static bool
put_headers(
    struct ffs_target *ffs, struct group *group, uint8_t *summaries, struct fsimg_error *err)
{
	const struct build_plan *plan = ffs->target.plan;
	struct ffs *fs = &ffs->fs;

	for (uint64_t i = 0; i < fs->sb.ncg; i++) {
		fill_group(ffs, group, i);
		record_encode(&ffs_counts_record, (struct encoding){0, fs->how.order},
		    &group->head.cs, summaries + i * ffs_counts_record.size_bytes[0]);
		ffs_counts_add(&fs->sb.cstotal, &group->head.cs);
		if (!progress_count(
			&plan->options.listener, "writing groups", i, fs->sb.ncg, err) ||
		    !group_write(fs, group, err) ||
		    (plan->is_recycled && !zero_free_inodes(ffs, group, err)))
			return false;
	}
	return device_write(
	    fs->vol.dev, summaries, fs->sb.cssize, addr_offset(&fs->vol, fs->sb.csaddr), err);
}

/* The primary goes last: until then a disk holds no volume. */
static bool
put_superblocks(const struct ffs_target *ffs, struct fsimg_error *err)
{
	const struct ffs *fs = &ffs->fs;

	if (ffs->target.plan->is_recycled && !device_barrier(fs->vol.dev, err))
		return false;
	for (uint64_t i = 0; i < fs->sb.ncg; i++) {
		if (!ffs_super_write(fs, group_super_offset(&fs->sb, i), err))
			return false;
	}
	return ffs_recovery_block_write(fs, err) && ffs_super_write(fs, fs->sb.sblockloc, err);
}

bool
put_new_groups(struct ffs_target *ffs, struct fsimg_error *err)
{
	struct group group;

	if (!group_init(&ffs->fs, &group, err))
		return false;

	uint8_t *summaries = allocate(ffs->fs.sb.cssize, 1, err);
	bool ok = summaries != NULL && put_headers(ffs, &group, summaries, err) &&
	    put_superblocks(ffs, err);

	free(summaries);
	group_free(&group);
	return ok;
}
