#include "ffs/resize/plan.h"

#include "ffs/wapbl/place.h"

static uint64_t
first_data(const struct ffs_super *sb, uint64_t group)
{
	return round_up(group_start(sb, group) + sb->dblkno, sb->frag);
}

static uint64_t
group_end(const struct ffs_super *sb, uint64_t group)
{
	return group_base(sb, group) + group_frags(sb, group);
}

uint64_t
ffs_fitting_size(const struct ffs_super *sb, uint64_t frags)
{
	uint64_t last = frags / sb->fpg;

	return frags < group_start(sb, last) + ffs_least_group_frags(sb) ? group_base(sb, last)
									 : frags;
}

/* FreeBSD wants it to end before its group does. */
static bool
summary_fits(const struct ffs_super *sb)
{
	return sb->csaddr < sb->size &&
	    sb->csaddr + summary_area(sb).count < group_end(sb, sb->csaddr / sb->fpg);
}

/* The last groups are the emptiest. */
static struct frag_run
journal_place(const struct ffs_super *sb, uint64_t frags)
{
	struct frag_run summary = summary_area(sb);

	for (uint64_t group = sb->ncg; group-- > 0;) {
		struct frag_run run = {first_data(sb, group), frags};

		if (runs_overlap(run, summary))
			run.addr = round_up(summary.addr + summary.count, sb->frag);
		if (run.addr + run.count <= group_end(sb, group))
			return run;
	}
	return (struct frag_run){0};
}

/* One that follows the volume comes inside if there is ample room. */
static bool
plan_journal(const struct ffs *fs, struct resize_plan *plan)
{
	const struct ffs_super *sb = &plan->sb;
	struct fsimg_range range = wapbl_range(fs);
	struct frag_run old = {
	    range.offset / sb->fsize, div_up(range.length, sb->bsize) * sb->frag};
	uint64_t ino = wapbl_ino(fs);

	plan->removes_journal = ino == 0 || ino >= sb->ncg * sb->ipg ||
	    !fits_within(old.addr, old.count, sb->size) || runs_overlap(old, summary_area(sb));
	if (!plan->removes_journal)
		return true;
	if (ino != 0) {
		plan->journal = journal_place(sb, old.count);
		return plan->journal.count != 0;
	}

	uint64_t frags = div_up(wapbl_usual_bytes(sb->size * sb->fsize), sb->bsize) * sb->frag;

	if (plan->used_frags + 2 * frags + sb->dsize / 100 * sb->minfree <= sb->dsize)
		plan->journal = journal_place(sb, frags);
	plan->used_frags += plan->journal.count;
	return true;
}

/* The summary area stays where it is if it can: checkers look for it after group 0's inodes. */
const char *
ffs_plan_resize(const struct ffs *fs, uint64_t size, struct resize_plan *plan)
{
	struct ffs_super *sb = &plan->sb;

	*plan = (struct resize_plan){fs->sb,
	    .used_frags =
		sub_capped(ffs_data_frags(&fs->sb), ffs_free_frags(&fs->sb, &fs->sb.cstotal))};
	ffs_super_set_size(sb, size);
	if (!summary_fits(sb))
		sb->csaddr = sb->dblkno;
	if (!summary_fits(sb))
		return "the summary area";
	if (ffs_has_wapbl(fs) && !plan_journal(fs, plan))
		return "the journal";
	return NULL;
}
