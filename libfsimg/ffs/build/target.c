#include "ffs/build/target.h"

#include "ffs/build/geometry.h"
#include "ffs/build/habits.h"

#define WRITE_BYTES MIB

static struct ffs_target *
ffs_target_of(struct target *target)
{
	return (struct ffs_target *)target;
}

static void
ffs_target_close(struct target *target)
{
	struct ffs_target *ffs = ffs_target_of(target);

	queue_close(ffs->queue);
	placer_free(&ffs->placer);
	free(ffs);
}

static struct target *
ffs_target_open(const struct build_plan *plan, struct fsimg_error *err)
{
	struct ffs_target *ffs = allocate(1, sizeof(*ffs), err);

	if (ffs == NULL)
		return NULL;
	ffs->target = (struct target){&ffs_target_ops, plan, &ffs->fs.vol};
	ffs->placer = (struct placer){.fs = &ffs->fs, .plan = plan};
	if ((ffs_plan_geometry(&ffs->fs, plan) || fail_full(err)) &&
	    placer_start(&ffs->placer, err))
		ffs->queue = queue_open(plan->dev, WRITE_BYTES, plan_is_threaded(plan), err);
	if (ffs->queue != NULL)
		return &ffs->target;
	ffs_target_close(&ffs->target);
	return NULL;
}

static bool
submit(struct ffs_target *ffs, struct fsimg_error *err)
{
	const struct volume *vol = &ffs->fs.vol;

	return ffs->open.count == 0 ||
	    queue_submit(ffs->queue, addr_offset(vol, ffs->open.count),
		addr_offset(vol, ffs->open.addr), err);
}

/* Makes the buffer cover the run. Writes end at multiples of their size, which hosts like best. */
static bool
cover(struct ffs_target *ffs, struct frag_run run, struct fsimg_error *err)
{
	uint64_t end = ffs->open.addr + ffs->open.count;

	if (run.addr >= ffs->open.addr && run.addr < end)
		return true;
	if (run.addr == end && addr_offset(&ffs->fs.vol, end) % WRITE_BYTES != 0) {
		ffs->open.count += run.count;
		return true;
	}
	if (!submit(ffs, err))
		return false;
	ffs->open = run;
	return true;
}

static uint8_t *
ffs_place(struct target *target, struct owner owner, struct block *block, struct fsimg_error *err)
{
	struct ffs_target *ffs = ffs_target_of(target);
	const struct ffs_super *sb = &ffs->fs.sb;
	bool is_new;

	if (!placer_take(&ffs->placer, owner, block, ffs->open, &is_new, err) ||
	    !cover(ffs,
		(struct frag_run){block->addr, is_new ? sb->frag : block->size_bytes / sb->fsize},
		err))
		return NULL;

	uint8_t *room = queue_buffer(ffs->queue) + (block->addr - ffs->open.addr) * sb->fsize;

	if (is_new)
		memset(room + block->size_bytes, 0, sb->bsize - block->size_bytes);
	return room;
}

static bool
release_replaced(struct ffs_target *ffs, struct fsimg_error *err)
{
	const struct tree *tree = ffs->target.plan->tree;

	for (size_t i = 0; i < tree->extents.count; i++) {
		struct frag_run run = {
		    tree->extents.items[i].addr, tree->extents.items[i].length / ffs->fs.sb.fsize};

		if (!extent_is_live(tree, i) && !placer_release(&ffs->placer, run, err))
			return false;
	}
	return true;
}

/* The bytes by which free space falls short. Spare room counts only if it is in whole blocks. */
static uint64_t
shortfall(const struct ffs_target *ffs, uint64_t spare_bytes)
{
	const struct ffs_super *sb = &ffs->fs.sb;
	const struct fsimg_build_options *options = &ffs->target.plan->options;
	uint64_t untouched = sub_capped(sb->dsize, ffs->placer.taken_frags) * sb->fsize;
	uint64_t wanted =
	    wanted_free_bytes(options, sb->dsize * sb->fsize, sb->minfree, spare_bytes);

	return max_u64(sub_capped(wanted, untouched + ffs->placer.gap_frags * sb->fsize),
	    spare_bytes == 0 ? 0
			     : sub_capped(max_u64(spare_bytes, options->free_bytes), untouched));
}

static bool
has_spare_inodes(const struct ffs_target *ffs, uint64_t used)
{
	return used + ffs_spare_inodes(ffs->target.plan, used) <= ffs->fs.vol.inode_limit;
}

/* Ends the last group as early as it can, or adds groups until there is room to spare. */
static bool
fit_size(struct ffs_target *ffs, uint64_t used_inodes, struct fsimg_error *err)
{
	struct ffs *fs = &ffs->fs;
	const struct ffs_super *sb = &fs->sb;

	do {
		uint64_t last = sb->ncg - 1, end = group_base(sb, sb->ncg);
		uint64_t size = max_u64(ffs->placer.groups.items[last].frontier,
		    group_base(sb, last) + ffs_least_group_frags(sb));

		size = max_u64(size, ffs_least_blocks(&ffs->target.plan->options) * sb->frag);
		while (size <= end && has_spare_inodes(ffs, used_inodes)) {
			ffs_resize(fs, size);

			uint64_t missing = shortfall(ffs, ffs_spare_bytes(ffs->target.plan));

			if (missing == 0)
				return true;
			size += div_up(missing, sb->bsize) * sb->frag;
		}
	} while (placer_grow(&ffs->placer, err));
	return false;
}

static bool
settle_size(struct ffs_target *ffs, struct fsimg_error *err)
{
	uint64_t used_inodes = 0;

	for (size_t i = 0; i < ffs->placer.groups.count; i++)
		used_inodes += ffs->placer.groups.items[i].inodes;
	if (ffs->target.plan->size_bytes == 0)
		return fit_size(ffs, used_inodes, err);
	return (shortfall(ffs, 0) == 0 && has_spare_inodes(ffs, used_inodes)) || fail_full(err);
}

static bool
ffs_finish(struct target *target, struct fsimg_build_summary *summary, struct fsimg_error *err)
{
	struct ffs_target *ffs = ffs_target_of(target);
	const struct ffs_super *sb = &ffs->fs.sb;

	ffs->fs.sb.flags |= ffs_setting_flags(&ffs->fs, target->plan);
	if (!put_new_inodes(ffs, err) || !submit(ffs, err) || !queue_drain(ffs->queue, err) ||
	    !release_replaced(ffs, err) || !settle_size(ffs, err) || !put_new_groups(ffs, err))
		return false;
	summary->free_bytes = ffs_free_frags(sb, &sb->cstotal) * sb->fsize;
	summary->region_count = sb->ncg;
	summary->region_bytes = sb->fpg * sb->fsize;
	return true;
}

static bool
makes(enum fsimg_format format)
{
	return format == FSIMG_UFS1 || format == FSIMG_UFS2 || format == FSIMG_UFS2EA;
}

const struct target_ops ffs_target_ops = {
    makes, ffs_check_plan, ffs_would_fit, ffs_target_open, ffs_place, ffs_finish, ffs_target_close};
