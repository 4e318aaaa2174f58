/* The least and the greatest size that a volume can be given. */
#include "ffs/resize/plan.h"
#include "ffs/resize/resize.h"
#include "ffs/super.h"
#include "ffs/wapbl/place.h"
#include "ufs/blockmap.h"
#include "ufs/directory.h"

/* What the least size leaves for a user to write to, beyond root's reserve. */
#define SPARE_BYTES (256 * KIB)
#define LEAST_SPARE_BLOCKS 8
#define SPARE_INODES 32

#define UFS1_ATTRIBUTES ".attribute"

/* All else that files own is whole blocks, which fit anywhere. */
struct census {
	struct ffs *fs;
	VECTOR(struct frag_run) fragments; /* by address */
	uint64_t fragment_frags;
	uint64_t inodes, last_ino;
	bool must_keep_numbers;
};

static bool
count_fragment(
    struct census *census, const struct inode *inode, int64_t lbn, struct fsimg_error *err)
{
	const struct volume *vol = &census->fs->vol;
	struct frag_run run = {
	    *inode_pointer(vol, inode, lbn), block_size_at(vol, inode, lbn) / vol->frag_bytes};

	if (run.addr == 0 || run.count == census->fs->sb.frag)
		return true;
	census->fragment_frags += run.count;
	return vector_push(&census->fragments, run, err);
}

static bool
count_inode(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct census *census = context;
	const struct volume *vol = &census->fs->vol;

	if (inode == NULL)
		return false;

	uint64_t last = (inode->size - 1) / vol->block_bytes;
	uint64_t last_attribute = (inode->extsize - 1) / vol->block_bytes;

	census->inodes++;
	census->last_ino = ino;
	return (last >= DIRECT_BLOCKS || !inode_has_blocks(vol, inode) ||
		   count_fragment(census, inode, (int64_t)last, err)) &&
	    (last_attribute >= ATTRIBUTE_BLOCKS ||
		count_fragment(census, inode, attribute_lbn(last_attribute), err));
}

static int
by_address(const void *left, const void *right)
{
	return compare_u64(
	    ((const struct frag_run *)left)->addr, ((const struct frag_run *)right)->addr);
}

/* UFS1 keeps extended attributes in files that are indexed by inode number. */
static bool
take_census(struct census *census, struct fsimg_error *err)
{
	struct volume *vol = &census->fs->vol;
	struct inode root;
	uint64_t ino;

	if (!vol->ops->scan_inodes(vol, count_inode, census, err) ||
	    !inode_read_linked(vol, FSIMG_ROOT_INO, &root, err))
		return false;
	vector_sort(&census->fragments, by_address);
	if (census->fs->how.layout == FFS_UFS2)
		return true;
	census->must_keep_numbers =
	    dir_lookup(vol, &root, UFS1_ATTRIBUTES, strlen(UFS1_ATTRIBUTES), &ino, err);
	return census->must_keep_numbers || err->code == FSIMG_NOT_FOUND;
}

/*
 * Packs runs into gaps as evacuate.c will: the longest first, each in the shortest that holds it.
 */
static uint64_t
blocks_to_split(uint64_t frag, uint64_t runs[FFS_MAX_FRAG], uint64_t gaps[FFS_MAX_FRAG])
{
	uint64_t blocks = 0;

	for (uint64_t count = frag - 1; count > 0; count--) {
		for (uint64_t left = runs[count]; left > 0; left--) {
			uint64_t gap = count;

			while (gap < frag && gaps[gap] == 0)
				gap++;
			if (gap == frag)
				blocks++;
			else
				gaps[gap]--;
			gaps[gap - count]++;
		}
	}
	return blocks;
}

/* How many blocks will hold fragments, once those past `size` have come in. */
static uint64_t
split_blocks(const struct census *census, uint64_t size)
{
	uint64_t runs[FFS_MAX_FRAG] = {0}, gaps[FFS_MAX_FRAG] = {0};
	uint64_t frag = census->fs->sb.frag, blocks = 0, end = 0;

	for (size_t i = 0; i < census->fragments.count; i++) {
		struct frag_run run = census->fragments.items[i];

		if (run.addr >= size) {
			runs[run.count]++;
			continue;
		}
		if (run.addr >= round_up(end, frag)) {
			gaps[round_up(end, frag) - end]++;
			end = run.addr - run.addr % frag;
			blocks++;
		}
		gaps[sub_capped(run.addr, end)]++;
		end = run.addr + run.count;
	}
	gaps[round_up(end, frag) - end]++;
	return blocks + blocks_to_split(frag, runs, gaps);
}

static bool
is_roomy(const struct census *census, uint64_t size)
{
	struct resize_plan plan;
	const struct ffs_super *sb = &plan.sb;

	if (size == 0 || ffs_plan_resize(census->fs, size, &plan) != NULL)
		return false;

	uint64_t spare = max_u64(SPARE_BYTES / sb->bsize, LEAST_SPARE_BLOCKS);
	uint64_t whole = div_up(sub_capped(plan.used_frags, census->fragment_frags), sb->frag);
	uint64_t reserve = div_up(mul_capped(sb->dsize, sb->minfree), 100);

	return FSIMG_ROOT_INO + census->inodes + SPARE_INODES <= sb->ncg * sb->ipg &&
	    (!census->must_keep_numbers || census->last_ino < sb->ncg * sb->ipg) &&
	    plan.used_frags + reserve + spare * sb->frag <= sb->dsize &&
	    whole + split_blocks(census, size) + spare <= sb->dsize / sb->frag;
}

static uint64_t
least_size(const struct census *census)
{
	const struct ffs_super *sb = &census->fs->sb;
	uint64_t least = sb->size;

	for (uint64_t low = 0, high = div_up(sb->size, sb->frag); low < high;) {
		uint64_t blocks = low + (high - low) / 2;
		uint64_t size = ffs_fitting_size(sb, blocks * sb->frag);

		if (is_roomy(census, size)) {
			least = size;
			high = blocks;
		} else {
			low = blocks + 1;
		}
	}
	return least;
}

/* UFS1 counts its free inodes in a signed word. The summary area must fit in the first group. */
static bool
can_have_groups(const struct ffs *fs, uint64_t groups)
{
	struct ffs_super sb = fs->sb;

	sb.csaddr = sb.dblkno;
	ffs_super_set_size(&sb, groups * sb.fpg);
	return groups * sb.ipg <=
	    (fs->how.layout == FFS_UFS2 ? UINT32_MAX - sb.inopb : INT32_MAX) &&
	    sb.cssize <= INT32_MAX && sb.csaddr + summary_area(&sb).count < sb.fpg &&
	    ffs_geometry_fault(&sb, fs->how.layout, fs->dialect) == NULL;
}

static uint64_t
most_size(const struct ffs *fs)
{
	uint64_t groups = 0;

	for (uint64_t step = UINT64_C(1) << 30; step > 0; step /= 2)
		groups += can_have_groups(fs, groups + step) ? step : 0;
	return max_u64(groups * fs->sb.fpg, fs->sb.size);
}

/* Without its header, what lies there may be anything. */
static uint64_t
trailing_journal_bytes(struct ffs *fs)
{
	struct fsimg_range range = wapbl_range(fs);
	struct fsimg_error ignored;
	struct wapbl log;

	if (!ffs_has_wapbl(fs) || range.offset - fs->vol.size_bytes >= fs->vol.block_bytes ||
	    !wapbl_open(fs, &log, &ignored))
		return 0;
	return range.offset + range.length - fs->vol.size_bytes;
}

bool
ffs_size_limits(struct volume *vol, struct size_limits *limits, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	struct census census = {.fs = fs};

	if (fs->sb.snapinum[0] != 0)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_DROP_SNAPSHOTS,
		    "the volume has snapshots (the first is inode %" PRIu64
		    "), which hold only for its present size",
		    fs->sb.snapinum[0]);
	if (fs->dialect == DIALECT_FREEBSD && (fs->sb.flags & FS_GJOURNAL) != 0)
		return fail(err, FSIMG_UNSUPPORTED,
		    "the volume uses gjournal, whose journal may lie just after it");

	bool ok = take_census(&census, err);

	if (ok)
		*limits = (struct size_limits){least_size(&census) * fs->sb.fsize,
		    most_size(fs) * fs->sb.fsize, trailing_journal_bytes(fs)};
	free(census.fragments.items);
	return ok;
}
