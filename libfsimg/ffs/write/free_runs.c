#include "ffs/write/free_runs.h"

#include "ffs/write/accounts.h"

bool
free_runs_open(struct free_runs *runs, struct ffs *fs, struct fsimg_error *err)
{
	*runs = (struct free_runs){fs, allocate(fs->sb.ncg, sizeof(*runs->longest), err)};
	for (uint64_t group = 0; runs->longest != NULL && group < fs->sb.ncg; group++)
		runs->longest[group] = fs->sb.fpg;
	return runs->longest != NULL;
}

void
free_runs_close(struct free_runs *runs)
{
	free(runs->longest);
}

void
free_runs_forget(struct free_runs *runs, uint64_t addr)
{
	const struct ffs_super *sb = &runs->fs->sb;

	if (addr < sb->size)
		runs->longest[addr / sb->fpg] = sb->fpg;
}

/* The first run that is long enough, or else the group's longest. */
static bool
search_group(struct free_runs *runs, uint64_t index, uint64_t frags, struct frag_run *found,
    struct fsimg_error *err)
{
	const struct ffs_super *sb = &runs->fs->sb;
	const struct group *group = ffs_group_open(runs->fs, index, err);

	if (group == NULL)
		return false;
	*found = (struct frag_run){0};
	for (uint64_t start, end = 0; found->count < frags && end < group->head.ndblk;) {
		start = round_up(
		    bitmap_find(&group->free_frags, end, group->head.ndblk, true), sb->frag);
		end = max_u64(start,
		    bitmap_find(&group->free_frags, start,
			min_u64(group->head.ndblk, start + frags), false));
		if ((end - start) / sb->frag * sb->frag > found->count)
			*found = (struct frag_run){
			    group_base(sb, index) + start, (end - start) / sb->frag * sb->frag};
	}
	if (found->count < frags)
		runs->longest[index] = found->count;
	return true;
}

bool
free_runs_find(struct free_runs *runs, uint64_t home, uint64_t frags, struct frag_run *found,
    struct fsimg_error *err)
{
	const struct ffs_super *sb = &runs->fs->sb;
	struct frag_run run;

	frags = round_up(frags, sb->frag);
	*found = (struct frag_run){0};

	/* First the groups that may have enough, then those that may have more than was found. */
	for (uint64_t step = 0; found->count < frags && step / 2 < sb->ncg; step++) {
		uint64_t index = (home + step) % sb->ncg;

		if (runs->longest[index] < (step < sb->ncg ? frags : found->count + 1))
			continue;
		if (!search_group(runs, index, frags, &run, err))
			return false;
		if (run.count > found->count)
			*found = run;
	}
	return true;
}

bool
free_runs_longest(
    struct free_runs *runs, uint64_t group, struct frag_run *found, struct fsimg_error *err)
{
	return search_group(runs, group, runs->fs->sb.fpg + 1, found, err);
}
