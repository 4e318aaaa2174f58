/* Each cylinder group against what the inodes and their blocks say it should be. */
#include "ffs/check/check.h"
#include "ffs/inodes.h"
#include "ffs/old/solaris.h"
#include "ffs/write/accounts.h"

/* A group twice over. */
struct pair {
	struct check *check;
	struct ffs *fs;
	struct group found, right;
	bool has_header;        /* else `found` means nothing */
	struct fsimg_error why; /* it has none */
};

static bool
pair_init(struct pair *pair, struct check *check, struct fsimg_error *err)
{
	*pair = (struct pair){.check = check, .fs = ffs_of(check->vol)};
	return group_init(pair->fs, &pair->found, err) && group_init(pair->fs, &pair->right, err);
}

static void
pair_free(struct pair *pair)
{
	group_free(&pair->found);
	group_free(&pair->right);
}

static size_t
first_claim_from(const struct check *check, uint64_t addr)
{
	size_t low = 0, high = check->claims.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (check->claims.items[middle].addr < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A claim can run on from the group before, but not past that one's metadata. */
void
ffs_mark_claims(const struct check *check, struct group *group)
{
	const struct ffs *fs = ffs_of(check->vol);
	uint64_t base = group_base(&fs->sb, group->index);

	for (size_t i = first_claim_from(check, sub_capped(base, fs->sb.fpg));
	     i < check->claims.count && check->claims.items[i].addr < base + fs->sb.fpg; i++) {
		const struct claim *claim = &check->claims.items[i];

		group_reserve(
		    fs, group, (struct frag_run){claim->addr, claim->size_bytes >> fs->sb.fshift});
	}
}

static void
mark_inodes(const struct check *check, const struct ffs *fs, struct group *group, uint64_t ready)
{
	group->head.cs.ndir = 0;
	for (uint64_t slot = 0; slot < ready; slot++) {
		const struct check_node *node = check_node(check, group->index * fs->sb.ipg + slot);

		if (node != NULL) {
			bitmap_set(&group->used_inodes, slot);
			group->head.cs.ndir += node->type == FSIMG_DIRECTORY;
		}
	}
}

static bool
read_header(struct pair *pair, uint64_t index, uint64_t ready)
{
	const struct ffs *fs = pair->fs;
	const struct group_header *head = &pair->found.head;

	if (!group_read(fs, &pair->found, index, &pair->why))
		return false;

	const char *field = group_header_fault(fs, head, index);

	if (field == NULL && fs->how.layout == FFS_UFS2 && head->initediblk != ready)
		field = "initediblk";
	return field == NULL ||
	    fail(&pair->why, FSIMG_DAMAGED,
		"the header of cylinder group %" PRIu64 " is damaged: its field %s is wrong", index,
		field);
}

/* Times, hints and unknown bytes are kept from a header that is sound. */
static bool
pair_load(struct pair *pair, uint64_t index, struct fsimg_error *err)
{
	struct ffs *fs = pair->fs;
	struct group *right = &pair->right;
	uint64_t ready;

	if (!group_inodes_ready(fs, index, &ready, err))
		return false;
	pair->has_header = read_header(pair, index, ready);
	group_reset(fs, right, index);
	if (pair->has_header) {
		right->head = pair->found.head;
		memcpy(right->raw, pair->found.raw, fs->sb.cgsize);
	} else if (fs->how.layout == FFS_UFS2) {
		right->head.initediblk = ready;
	}
	ffs_mark_claims(pair->check, right);
	solaris_reserve_log(fs, right, pair->has_header ? &pair->found : NULL);
	mark_inodes(pair->check, fs, right, ready);
	group_seal(fs, right);
	return true;
}

/* How many bits are set in `a` and clear in `b`. */
static uint64_t
count_excess(const struct bitmap *a, const struct bitmap *b)
{
	uint64_t count = 0;

	for (uint64_t i = 0; i < div_up(a->size, 64); i++) {
		if (a->words[i] != b->words[i])
			count += (uint64_t)__builtin_popcountll(a->words[i] & ~b->words[i]);
	}
	return count;
}

static void
report_map(const struct pair *pair, enum ffs_problem problem, const char *things,
    uint64_t marked_free, uint64_t marked_used)
{
	if (marked_free != 0 || marked_used != 0)
		check_report(pair->check,
		    (struct finding){FFS_PROBLEM(problem), .where = pair->right.index},
		    "the %s map of cylinder group %" PRIu64 " has %" PRIu64
		    " marked free that are in use, and %" PRIu64 " marked in use that are free",
		    things, pair->right.index, marked_free, marked_used);
}

static bool
bytes_differ(const struct pair *pair, uint64_t start, uint64_t end)
{
	return memcmp(pair->found.raw + start, pair->right.raw + start, end - start) != 0;
}

/* Systems that have updated the superblock's flags do not all keep the rotational tables. */
static const char *
wrong_account(const struct pair *pair)
{
	const struct group_header *found = &pair->found.head, *right = &pair->right.head;
	const struct group_places *at = &pair->fs->places;

	if (memcmp(&found->cs, &right->cs, sizeof(right->cs)) != 0)
		return "counts";
	if (memcmp(found->frsum, right->frsum, sizeof(right->frsum)) != 0)
		return "counts of free fragments";
	if (at->cluster_map != 0 &&
	    bytes_differ(pair, at->cluster_sums + sizeof(uint32_t), at->end))
		return "cluster tables";
	if (pair->fs->how.layout == FFS_OLD && bytes_differ(pair, at->cylinders, at->inode_map))
		return "rotational tables";
	return NULL;
}

static void
compare(const struct pair *pair)
{
	const struct group *found = &pair->found, *right = &pair->right;
	uint64_t index = right->index;
	const char *account;

	if (!pair->has_header) {
		check_report(pair->check,
		    (struct finding){FFS_PROBLEM(FFS_GROUP_HEADER), .where = index}, "%s",
		    pair->why.message);
		return;
	}
	if (!group_hash_holds(pair->fs, found))
		check_report(pair->check,
		    (struct finding){FFS_PROBLEM(FFS_GROUP_HASH), .where = index},
		    "the header of cylinder group %" PRIu64 " does not match its check hash",
		    index);
	report_map(pair, FFS_FRAGMENT_MAP, "fragment",
	    count_excess(&found->free_frags, &right->free_frags),
	    count_excess(&right->free_frags, &found->free_frags));
	report_map(pair, FFS_INODE_MAP, "inode",
	    count_excess(&right->used_inodes, &found->used_inodes),
	    count_excess(&found->used_inodes, &right->used_inodes));
	if ((account = wrong_account(pair)) != NULL)
		check_report(pair->check,
		    (struct finding){FFS_PROBLEM(FFS_GROUP_COUNTS), .where = index},
		    "the %s of cylinder group %" PRIu64 " are wrong", account, index);
}

static bool
check_summary(struct check *check, const struct ffs_counts *right, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(check->vol);
	struct ffs_counts *found = ffs_summary_read(fs, err);
	struct finding finding = {.problem = FFS_PROBLEM(FFS_SUMMARY)};
	uint64_t wrong = 0;

	if (found == NULL) {
		if (fsimg_is_loss(err))
			check_report(check, finding, "%s", err->message);
		return fsimg_is_loss(err);
	}
	for (uint64_t i = 0; i < fs->sb.ncg; i++)
		wrong += memcmp(&found[i], &right[i], sizeof(*right)) != 0;
	if (wrong > 0)
		check_report(check, finding,
		    "the summary area has the wrong counts for %" PRIu64 " of the %" PRIu64
		    " cylinder groups",
		    wrong, fs->sb.ncg);
	free(found);
	return true;
}

#define COUNTS_FORMAT                                                                            \
	"%" PRIu64 " directories, %" PRIu64 " free blocks, %" PRIu64 " free inodes and %" PRIu64 \
	" free fragments"

static void
check_totals(struct check *check, const struct ffs_counts *counts)
{
	const struct ffs_super *sb = &ffs_of(check->vol)->sb;
	const struct ffs_counts *found = &sb->cstotal;
	struct finding finding = {.problem = FFS_PROBLEM(FFS_TOTALS)};
	struct ffs_counts right = {0};

	for (uint64_t i = 0; i < sb->ncg; i++)
		ffs_counts_add(&right, &counts[i]);
	if (memcmp(found, &right, sizeof(right)) != 0)
		check_report(check, finding,
		    "the superblock counts " COUNTS_FORMAT ", but there are %" PRIu64 ", %" PRIu64
		    ", %" PRIu64 " and %" PRIu64,
		    found->ndir, found->nbfree, found->nifree, found->nffree, right.ndir,
		    right.nbfree, right.nifree, right.nffree);
	else if (sb->pendingblocks != 0 || sb->pendinginodes != 0 || sb->sujfree != 0)
		check_report(
		    check, finding, "the superblock counts files or blocks that were being freed");
}

bool
ffs_check_groups(struct check *check, struct fsimg_error *err)
{
	struct ffs_check *state = ffs_check_of(check);
	uint64_t count = ffs_of(check->vol)->sb.ncg;
	struct pair pair;
	bool ok = pair_init(&pair, check, err) &&
	    (state->counts = allocate(count, sizeof(*state->counts), err)) != NULL;

	for (uint64_t index = 0; ok && index < count; index++) {
		ok = progress_count(&check->vol->listener, "checking groups", index, count, err) &&
		    pair_load(&pair, index, err);
		if (ok) {
			compare(&pair);
			state->counts[index] = pair.right.head.cs;
		}
	}
	pair_free(&pair);
	if (!ok || !check_summary(check, state->counts, err))
		return false;
	check_totals(check, state->counts);
	return true;
}

bool
ffs_fix_group(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct pair pair;
	bool ok = pair_init(&pair, check, err) && pair_load(&pair, finding->where, err) &&
	    group_write(pair.fs, &pair.right, err);

	pair_free(&pair);
	return ok;
}

bool
ffs_fix_summary(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);

	(void)finding;
	for (uint64_t i = 0; i < fs->sb.ncg; i++) {
		if (!ffs_summary_set(fs, i, &ffs_check_of(check)->counts[i], err))
			return false;
	}
	return true;
}
