#include "ffs/build/placer.h"

#include "build/demand.h"
#include "ffs/build/geometry.h"

#define NO_GROUP UINT64_MAX

/* Parts of a group. */
#define METADATA_SHARE 64  /* kept for directories and indirect blocks, which come last */
#define DIRECTORY_SHARE 16 /* must be free for a new directory to settle there */
#define RUN_SHARE 4        /* may be passed over so that a file stays in one run */

/* What a group must have free. */
struct need {
	uint64_t frags, inodes;
};

static bool
is_fitted(const struct placer *placer)
{
	return placer->plan->size_bytes == 0;
}

static bool
add_group(struct placer *placer, struct fsimg_error *err)
{
	const struct ffs_super *sb = &placer->fs->sb;
	struct group_space space = {.frontier = group_base(sb, placer->groups.count) + sb->dblkno};

	if (placer->groups.count == 0)
		space = (struct group_space){.frontier = ffs_summary_end(placer->fs, placer->plan),
		    .inodes = FSIMG_ROOT_INO};
	return vector_push(&placer->groups, space, err);
}

bool
placer_start(struct placer *placer, struct fsimg_error *err)
{
	placer->last_node = NO_NODE;
	while (placer->groups.count < placer->fs->sb.ncg) {
		if (!add_group(placer, err))
			return false;
	}
	return true;
}

void
placer_free(struct placer *placer)
{
	free(placer->groups.items);
	free(placer->gaps.items);
	free(placer->homes.items);
}

bool
placer_grow(struct placer *placer, struct fsimg_error *err)
{
	struct ffs *fs = placer->fs;

	if (!is_fitted(placer))
		return fail_full(err);
	if (fs->sb.ncg >= ffs_most_groups(fs, placer->plan))
		return fail(err, FSIMG_LIMIT,
		    "the volume cannot grow past %" PRIu64 " bytes by itself; give it a size",
		    fs->vol.size_bytes);
	ffs_resize(fs, group_base(&fs->sb, fs->sb.ncg + 1));
	return add_group(placer, err);
}

static bool
satisfies(const struct placer *placer, uint64_t group, struct need need)
{
	const struct ffs_super *sb = &placer->fs->sb;
	const struct group_space *space = &placer->groups.items[group];

	return space->frontier + need.frags <= group_base(sb, group) + group_frags(sb, group) &&
	    space->inodes + need.inodes <= sb->ipg;
}

/* The first that will do, from `start` round to just before it. */
static uint64_t
search(const struct placer *placer, uint64_t start, struct need need)
{
	for (uint64_t i = 0; i < placer->groups.count; i++) {
		uint64_t group = (start + i) % placer->groups.count;

		if (satisfies(placer, group, need))
			return group;
	}
	return NO_GROUP;
}

/* Remembering where the last search ended keeps the time linear when `home` is full. */
static uint64_t
search_near(const struct placer *placer, uint64_t home, uint64_t *spill, struct need need)
{
	if (satisfies(placer, home, need))
		return home;

	uint64_t group =
	    *spill > home && satisfies(placer, *spill, need) ? *spill : search(placer, home, need);

	if (group != NO_GROUP)
		*spill = group;
	return group;
}

/* Falls back on a new group. */
static bool
settle(struct placer *placer, uint64_t *group, struct fsimg_error *err)
{
	if (*group != NO_GROUP)
		return true;
	*group = placer->groups.count;
	return placer_grow(placer, err);
}

static uint64_t
group_for_inode(struct placer *placer, const struct node *node)
{
	const struct ffs_super *sb = &placer->fs->sb;
	uint64_t parent = placer->homes.items[node->parent];

	if (node->type == FSIMG_DIRECTORY) {
		struct need need = {
		    (sb->fpg - sb->dblkno) / DIRECTORY_SHARE, div_up(sb->ipg, DIRECTORY_SHARE)};

		/*
		 * Trees under the root are unrelated, so each gets room of its own if there is any.
		 */
		bool spreads = node->parent == ROOT_NODE && !is_fitted(placer);
		uint64_t group = search(placer, spreads ? ++placer->top_rotor : parent, need);

		if (group != NO_GROUP || (is_fitted(placer) && !plan_is_tight(placer->plan)))
			return group;
	}
	return search_near(placer, parent, &placer->inode_spill, (struct need){.inodes = 1});
}

bool
placer_house(struct placer *placer, size_t count, struct fsimg_error *err)
{
	while (placer->homes.count < count) {
		uint32_t id = (uint32_t)placer->homes.count;
		uint64_t group = id == ROOT_NODE
		    ? 0
		    : group_for_inode(placer, tree_node(placer->plan->tree, id));

		if (!settle(placer, &group, err) ||
		    !vector_push(&placer->homes, (uint32_t)group, err))
			return false;
		placer->groups.items[group].inodes++;
	}
	return true;
}

static void
link_gap(struct placer *placer, size_t number, uint64_t list)
{
	struct gap *gap = &placer->gaps.items[number - 1];
	size_t *head = &placer->groups.items[gap->run.addr / placer->fs->sb.fpg].gaps[list];

	gap->next = *head;
	*head = number;
}

static bool
add_gap(struct placer *placer, struct frag_run run, uint64_t list, struct fsimg_error *err)
{
	if (run.count == 0)
		return true;
	if (!vector_push(&placer->gaps, (struct gap){.run = run}, err))
		return false;
	link_gap(placer, placer->gaps.count, list);
	placer->gap_frags += run.count;
	return true;
}

bool
placer_release(struct placer *placer, struct frag_run run, struct fsimg_error *err)
{
	return add_gap(placer, run, 0, err);
}

/* Takes the start of the smallest gap of the group that is within `bounds`; 0 if there is none. */
static uint64_t
take_gap(struct placer *placer, uint64_t group, uint64_t frags, struct frag_run bounds)
{
	for (uint64_t list = frags; list < placer->fs->sb.frag; list++) {
		size_t *head = &placer->groups.items[group].gaps[list], number = *head;
		struct gap *gap = number == 0 ? NULL : &placer->gaps.items[number - 1];

		if (gap == NULL || gap->run.addr - bounds.addr >= bounds.count)
			continue;

		uint64_t addr = gap->run.addr;

		*head = gap->next;
		gap->run = (struct frag_run){addr + frags, list - frags};
		if (gap->run.count > 0)
			link_gap(placer, number, gap->run.count);
		else if (number == placer->gaps.count)
			placer->gaps.count--;
		placer->gap_frags -= frags;
		return addr;
	}
	return 0;
}

/* What is kept back from a file's data, in fragments. */
static uint64_t
kept_back(const struct placer *placer)
{
	return placer->is_metadata || plan_is_tight(placer->plan)
	    ? 0
	    : placer->fs->sb.fpg / METADATA_SHARE;
}

/* For a run of this many fragments: all of it in one group if that wastes little, else a part. */
static uint64_t
group_for_run(struct placer *placer, uint64_t home, uint64_t frags)
{
	const struct ffs_super *sb = &placer->fs->sb;
	uint64_t kept = kept_back(placer), most = sb->fpg - sb->dblkno - kept;
	uint64_t part = max_u64(sb->frag, most / (frags <= most ? RUN_SHARE : DIRECTORY_SHARE));
	const uint64_t tries[] = {kept + (frags <= most ? frags : part),
	    kept + min_u64(frags, part), kept + sb->frag, sb->frag};
	uint64_t group = NO_GROUP;

	/* A volume that can grow does not scrape, unless it is to be as small as it can. */
	size_t count = is_fitted(placer) && !plan_is_tight(placer->plan) ? 2 : COUNT_OF(tries);

	for (size_t i = 0; group == NO_GROUP && i < count; i++)
		group = search_near(
		    placer, home, &placer->data_spill, (struct need){.frags = tries[i]});
	return group;
}

static uint64_t
find_gap(struct placer *placer, uint64_t group, uint64_t frags, struct frag_run open)
{
	const struct frag_run everywhere = {0, UINT64_MAX};
	uint64_t addr = group == NO_GROUP ? 0 : take_gap(placer, group, frags, open);

	if (addr == 0 && group != NO_GROUP &&
	    (plan_is_tight(placer->plan) ||
		placer->gap_frags > placer->taken_frags / GAP_TOLERANCE))
		return take_gap(placer, group, frags, everywhere);
	for (uint64_t i = 0;
	     addr == 0 && group == NO_GROUP && !is_fitted(placer) && i < placer->groups.count; i++)
		addr = take_gap(placer, i, frags, everywhere);
	return addr;
}

bool
placer_take(struct placer *placer, struct owner owner, struct block *block, struct frag_run open,
    bool *is_new, struct fsimg_error *err)
{
	const struct ffs_super *sb = &placer->fs->sb;
	uint64_t frags = block->size_bytes >> sb->fshift, group = placer->last_group;
	bool continues = owner.node == placer->last_node && block->lbn > placer->last_lbn &&
	    placer->last_lbn >= 0;

	if (!placer_house(placer, (size_t)owner.node + 1, err))
		return false;
	if (!continues ||
	    !satisfies(placer, group, (struct need){.frags = kept_back(placer) + sb->frag})) {
		uint64_t blocks =
		    block->lbn < 0 ? 1 : div_up(owner.size_bytes, sb->bsize) - (uint64_t)block->lbn;

		group = group_for_run(
		    placer, continues ? group : placer->homes.items[owner.node], blocks * sb->frag);
		continues = false;
	}
	placer->last_node = owner.node;
	placer->last_lbn = block->lbn;
	block->addr = continues || frags == sb->frag ? 0 : find_gap(placer, group, frags, open);
	*is_new = block->addr == 0;
	if (!*is_new)
		return true;
	if (!settle(placer, &group, err))
		return false;
	placer->last_group = group;
	placer->taken_frags += sb->frag;
	block->addr = placer->groups.items[group].frontier;
	placer->groups.items[group].frontier += sb->frag;
	return add_gap(placer, (struct frag_run){block->addr + frags, sb->frag - frags},
	    sb->frag - frags, err);
}

bool
ffs_would_fit(const struct build_plan *plan)
{
	struct fsimg_error ignored;
	struct ffs fs;
	const struct ffs_super *sb = &fs.sb;

	if (!ffs_check_plan(plan, &ignored) || !ffs_plan_geometry(&fs, plan))
		return false;

	struct demand demand = tree_demand(plan->tree, &fs.vol);

	/* Besides the gaps that are tolerated, each group may end with one of each size. */
	uint64_t packed = demand.aligned_bytes + demand.aligned_bytes / (GAP_TOLERANCE - 1) +
	    sb->ncg * sb->frag * sb->bsize;
	uint64_t unused = sb->ncg * (sb->sblkno + sb->frag) * sb->fsize,
		 data_bytes = sb->dsize * sb->fsize;

	return FSIMG_ROOT_INO + plan->tree->nodes.count + plan->options.free_inodes <=
	    fs.vol.inode_limit &&
	    min_u64(packed, demand.blocks * sb->bsize) + unused +
		wanted_free_bytes(&plan->options, data_bytes, sb->minfree, 0) <=
	    data_bytes;
}
