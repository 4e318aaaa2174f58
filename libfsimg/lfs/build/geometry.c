#include "lfs/build/geometry.h"

#include "build/demand.h"
#include "lfs/write/writer.h"
#include "ufs/blockmap.h"
#include "ufs/system.h"

#include <stdio.h>

#define SMALL_VOLUME_BYTES (32 * MIB)
#define LEAST_SEGMENT_BYTES (32 * KIB)
#define LEAST_BLOCKS_PER_SEGMENT 4
/* The segment table counts inode blocks in 16 bits. */
#define MOST_FRAGMENTS_PER_SEGMENT UINT16_MAX
#define LEAST_MINFREESEG 20
#define LEAST_RESVSEG 15
#define LEAST_CHOSEN_MINFREESEG 3
#define LEAST_SEGMENTS (4 * LEAST_MINFREESEG)
#define LEAST_BACKUP_INTERVAL 5
#define DEFAULT_MINFREE 10
#define MOST_LEAD_BYTES (512 * GIB) /* its address has 31 bits */

/* A fitted volume spreads its backups ever wider, and keeps this much for its first writes. */
#define BACKUP_GROWTH 3
#define FITTED_SEGMENT_BYTES (128 * KIB)
#define FITTED_BLOCKS_PER_SEGMENT 16
#define FITTED_SPARE_BYTES (6 * MIB)
#define FITTED_SPARE_SEGMENTS 12

static uint64_t
least_segment_bytes(const struct lfs_super *sb)
{
	return max_u64(LEAST_SEGMENT_BYTES, LEAST_BLOCKS_PER_SEGMENT * sb->bsize);
}

/* Each round of the kernel's cleaner writes a checkpoint of several blocks, and must still gain. */
static uint64_t
least_fitted_segment_bytes(const struct lfs_super *sb)
{
	return max_u64(FITTED_SEGMENT_BYTES, FITTED_BLOCKS_PER_SEGMENT * sb->bsize);
}

static uint64_t
lead_bytes(const struct lfs_super *sb)
{
	return max_u64(LFS_PAD_BYTES, sb->s0addr * sb->fsize);
}

uint64_t
lfs_segments_in(const struct lfs_super *sb, uint64_t size_bytes)
{
	return sub_capped(size_bytes, lead_bytes(sb)) / sb->ssize;
}

uint64_t
lfs_bytes_for(const struct lfs_super *sb, uint64_t segments)
{
	return round_up(lead_bytes(sb), sb->fsize) + segments * sb->ssize;
}

uint64_t
lfs_usual_minfreeseg(uint64_t segments)
{
	return max_u64(LEAST_MINFREESEG, segments / 10);
}

uint64_t
lfs_usual_resvseg(uint64_t minfreeseg)
{
	return max_u64(min_u64(LEAST_RESVSEG, minfreeseg - 1), minfreeseg / 2 + 1);
}

uint64_t
lfs_spare_bytes(const struct lfs *fs, uint64_t used_segments)
{
	return max_u64(FITTED_SPARE_BYTES,
	    max_u64(FITTED_SPARE_SEGMENTS, used_segments / 100) * segment_bytes(fs));
}

/* The primary superblock lies wholly in the first segment, or wholly before it. */
static uint64_t
first_segment_addr(const struct lfs_super *sb, uint64_t offset)
{
	return div_up(
	    offset > LFS_PAD_BYTES ? max_u64(offset, 2 * LFS_PAD_BYTES) : offset, sb->fsize);
}

static void
choose_sizes(struct lfs_super *sb, const struct build_plan *plan)
{
	bool is_small = plan->size_bytes != 0 && plan->size_bytes <= SMALL_VOLUME_BYTES;
	uint64_t expected =
	    plan->sample_bytes + plan->options.free_bytes + plan->sample_nodes * MAX_INODE_BYTES;

	sb->bsize = is_small ? KIB : 8 * KIB;
	sb->fsize = max_u64(is_small ? SECTOR_BYTES : KIB, plan->options.sector_bytes);
	if (plan->options.fragment_bytes != 0)
		sb->fsize = plan->options.fragment_bytes;
	sb->bsize = plan->options.block_bytes != 0 ? plan->options.block_bytes
						   : max_u64(sb->bsize, sb->fsize);
	sb->s0addr = first_segment_addr(sb, plan->options.first_segment_offset);
	sb->ssize = is_small ? least_segment_bytes(sb) : MIB;
	if (plan->options.segment_bytes != 0) {
		sb->ssize = round_up(plan->options.segment_bytes, sb->fsize);
	} else if (plan->size_bytes != 0) {
		while (sb->ssize > least_segment_bytes(sb) &&
		    lfs_segments_in(sb, plan->size_bytes) < LEAST_SEGMENTS)
			sb->ssize /= 2;
	} else if (plan->sample_is_all) {
		while (sb->ssize > least_fitted_segment_bytes(sb) &&
		    lfs_segments_in(sb, expected) < LEAST_SEGMENTS)
			sb->ssize /= 2;
	}
}

uint64_t
lfs_most_fragments(const struct lfs *fs)
{
	return fs->how.layout == LFS_32 ? INT32_MAX : INT32_MAX * (fs->sb.ssize / fs->sb.fsize);
}

static void
set_constants(struct lfs *fs, const struct build_plan *plan)
{
	struct lfs_super *sb = &fs->sb;
	const struct volume *vol = &fs->vol;
	const struct fsimg_build_options *options = &plan->options;

	sb->magic = fs->how.layout == LFS_64 ? LFS64_MAGIC : LFS32_MAGIC;
	sb->version = 2;
	sb->ident = options->ident != 0 ? options->ident : plan_random(plan, 0);
	sb->interleave = options->interleave;

	sb->sumsize = sb->fsize;
	sb->ibsize = options->inode_block_bytes != 0 ? options->inode_block_bytes : sb->fsize;
	sb->maxsymlinklen = fs->how.layout == LFS_64 ? MAX_INLINE_BYTES : MAX_INLINE_BYTES / 2;
	sb->cleansz = 1;
	lfs_set_geometry(fs);

	sb->frag = sb->bsize / sb->fsize;
	sb->fsbpseg = fs->segment_addrs;
	sb->minfree = plan->options.has_minfree ? plan->options.minfree_percent : DEFAULT_MINFREE;
	sb->inopb = fs->inodes_per_block;
	sb->inopf = SECTOR_BYTES / vol->inode_bytes;
	sb->ifpb = fs->entries_per_block;
	sb->sepb = fs->seguses_per_block;
	sb->nindir = vol->pointers_per_block;
	sb->ifile = IFILE_INO;
	sb->maxfilesize = max_file_bytes(vol);
	sb->bmask = sb->bsize - 1;
	sb->bshift = log2_u64(sb->bsize);
	sb->ffmask = sb->fsize - 1;
	sb->ffshift = log2_u64(sb->fsize);
	sb->fbmask = sb->frag - 1;
	sb->fbshift = log2_u64(sb->frag);
	sb->blktodb = log2_u64(sb->bsize / SECTOR_BYTES);
	sb->fsbtodb = log2_u64(sb->fsize / SECTOR_BYTES);
	sb->tstamp = fs->vol.now = plan->now;
}

static void
set_size(
    struct lfs *fs, const struct fsimg_build_options *options, uint64_t size_bytes, bool is_fitted)
{
	struct lfs_super *sb = &fs->sb;

	sb->size = size_bytes / sb->fsize;
	sb->nseg = lfs_segments_in(sb, size_bytes);
	sb->minfreeseg =
	    options->free_segments != 0 ? options->free_segments : lfs_usual_minfreeseg(sb->nseg);
	sb->resvseg = options->reserved_segments != 0 ? options->reserved_segments
						      : lfs_usual_resvseg(sb->minfreeseg);
	sb->segtabsz = div_up(sb->nseg, sb->sepb);
	sb->sboffs[0] = fs->pad_addrs;
	sb->dsize = sub_capped(sub_capped(sb->nseg, sb->minfreeseg) * sb->fsbpseg, fs->pad_addrs);

	uint64_t interval = is_fitted ? LEAST_BACKUP_INTERVAL
				      : max_u64(LEAST_BACKUP_INTERVAL, sb->nseg / LFS_SUPERBLOCKS);

	for (uint64_t i = 1, segment = interval; i < LFS_SUPERBLOCKS; i++) {
		sb->sboffs[i] = segment < sb->nseg ? segment_start(fs, segment) : 0;
		sb->dsize = sub_capped(sb->dsize, sb->sboffs[i] == 0 ? 0 : fs->pad_addrs);
		segment = is_fitted ? segment * BACKUP_GROWTH : segment + interval;
	}
	lfs_set_geometry(fs);
}

bool
lfs_plan_geometry(struct lfs *fs, const struct build_plan *plan)
{
	bool is_fitted = plan->size_bytes == 0;

	*fs = (struct lfs){.how = {plan->options.format == FSIMG_LFS64 ? LFS_64 : LFS_32,
			       plan->options.big_endian ? BIG : LITTLE}};
	choose_sizes(&fs->sb, plan);
	set_constants(fs, plan);
	set_size(fs, &plan->options,
	    is_fitted ? lfs_most_fragments(fs) * fs->sb.fsize : plan->size_bytes, is_fitted);
	return fs->sb.nseg >= max_u64(LEAST_SEGMENTS, 4 * fs->sb.minfreeseg);
}

static bool
fail_too_large(const struct build_plan *plan, struct fsimg_error *err)
{
	if (plan->options.format == FSIMG_LFS32)
		return fail(err, FSIMG_LIMIT,
		    "an lfs volume has fewer than 2^31 fragments; use lfs64, or larger fragments");
	return fail(err, FSIMG_LIMIT, "a volume has fewer than 2^31 segments; use larger ones");
}

bool
lfs_fail_outgrown(const struct build_plan *plan, struct fsimg_error *err)
{
	return plan->size_bytes == 0 ? fail_too_large(plan, err) : fail_full(err);
}

static bool
check_tuning(
    const struct lfs_super *sb, const struct fsimg_build_options *options, struct fsimg_error *err)
{
	if (sb->minfreeseg < LEAST_CHOSEN_MINFREESEG ||
	    (options->reserved_segments != 0 && sb->resvseg >= sb->minfreeseg))
		return fail(err, FSIMG_INVALID,
		    "at least %d segments must be kept free, and more than are reserved for the "
		    "cleaner",
		    LEAST_CHOSEN_MINFREESEG);
	return true;
}

bool
lfs_check_plan(const struct build_plan *plan, struct fsimg_error *err)
{
	const struct fsimg_build_options *options = &plan->options;
	struct lfs fs = {0};

	if (options->os != FSIMG_OS_ANY && options->os != FSIMG_OS_NETBSD)
		return fail(
		    err, FSIMG_INVALID, "%s has no LFS; use ufs2", system_of(options->os)->title);
	if (options->bytes_per_inode != 0 || options->name != NULL || options->soft_updates)
		return fail(
		    err, FSIMG_INVALID, "LFS has no inode density, volume name or soft updates");
	if (!check_block_size("block", options->block_bytes, KIB, MAX_BLOCK_BYTES, err) ||
	    !check_block_size("fragment", options->fragment_bytes, SECTOR_BYTES,
		options->block_bytes == 0 ? LFS_PAD_BYTES
					  : min_u64(options->block_bytes, LFS_PAD_BYTES),
		err))
		return false;
	if (options->first_segment_offset > MOST_LEAD_BYTES)
		return fail(err, FSIMG_INVALID, "the first segment must start within 512 GiB");
	choose_sizes(&fs.sb, plan);
	if (!check_block_size(
		"inode block", options->inode_block_bytes, fs.sb.fsize, fs.sb.bsize, err))
		return false;

	uint64_t most = min_u64(MOST_FRAGMENTS_PER_SEGMENT * fs.sb.fsize, GIB);

	if (options->segment_bytes > most || fs.sb.ssize < least_segment_bytes(&fs.sb))
		return fail(err, FSIMG_INVALID,
		    "with these blocks the segment size must be from %" PRIu64 " to %" PRIu64
		    ", not %" PRIu64,
		    least_segment_bytes(&fs.sb), most, options->segment_bytes);
	lfs_plan_geometry(&fs, plan);
	return check_tuning(&fs.sb, options, err) &&
	    (fs.sb.size <= lfs_most_fragments(&fs) || fail_too_large(plan, err));
}

void
lfs_warn_of_geometry(const struct lfs *fs, const struct build_plan *plan)
{
	struct lfs_super better = fs->sb;

	if (fs->sb.ssize / fs->sb.bsize > LEAST_BLOCKS_PER_SEGMENT)
		return;

	/* Larger segments, if the volume has room for enough of them; else smaller blocks. */
	better.ssize = FITTED_BLOCKS_PER_SEGMENT * better.bsize;
	while (
	    plan->size_bytes != 0 && lfs_segments_in(&better, plan->size_bytes) < LEAST_SEGMENTS) {
		better.ssize /= 2;
		better.bsize /= 2;
	}

	struct fsimg_advice advice = ADVICE(FSIMG_ADVISE_GEOMETRY);

	snprintf(advice.subject, sizeof(advice.subject), "%" PRIu16 "k %" PRIu32 "k",
	    (uint16_t)(better.bsize / KIB), (uint32_t)(better.ssize / KIB));
	note_advising(&plan->options.listener, advice,
	    "warning: a segment holds only %d blocks, and NetBSD can panic in cleaning such a "
	    "volume",
	    LEAST_BLOCKS_PER_SEGMENT);
}

uint64_t
new_ifile_blocks(const struct lfs *fs, const struct build_plan *plan)
{
	uint64_t inodes =
	    FSIMG_ROOT_INO + plan->tree->nodes.count + max_u64(1, plan->options.free_inodes);

	return fs->entries_lbn + div_up(inodes, fs->entries_per_block);
}

/* The most segments that these blocks, inodes and the Ifile can take, with summaries and gaps. */
static uint64_t
segments_for(
    const struct lfs *fs, const struct build_plan *plan, struct demand demand, uint64_t inodes)
{
	const struct volume *vol = &fs->vol;
	uint64_t ifile = new_ifile_blocks(fs, plan),
		 inode_blocks = inodes / fs->inodes_per_block + 2;
	uint64_t finfo_bytes = finfo_record.size_bytes[fs->how.layout];

	if (ifile > DIRECT_BLOCKS)
		ifile += ifile / (vol->pointers_per_block - 1) + INDIRECT_LEVELS;

	uint64_t described = (demand.blocks + ifile + inode_blocks) * vol->pointer_bytes +
	    (demand.runs + 1) * finfo_bytes;
	uint64_t summary_room = fs->summary_bytes - summary_record.size_bytes[fs->how.layout] -
	    2 * (finfo_bytes + vol->pointer_bytes);
	uint64_t bytes =
	    demand.bytes + ifile * vol->block_bytes + inode_blocks * fs->inode_block_bytes;
	uint64_t partial_bytes = fs->summary_bytes + fs->inode_block_bytes;

	bytes += (div_up(described, summary_room) + bytes / MIB + 1) * partial_bytes;
	return div_up(bytes, segment_bytes(fs) - vol->block_bytes - partial_bytes);
}

static bool
has_room(const struct lfs *fs, const struct build_plan *plan, uint64_t used_segments,
    uint64_t spare_bytes)
{
	uint64_t data_bytes = addr_offset(&fs->vol, fs->sb.dsize);

	return used_segments * segment_bytes(fs) + LFS_PAD_BYTES +
	    wanted_free_bytes(&plan->options, data_bytes, fs->sb.minfree, spare_bytes) <=
	    data_bytes;
}

bool
lfs_would_fit(const struct build_plan *plan)
{
	struct lfs fs;

	return lfs_plan_geometry(&fs, plan) && fs.sb.size <= lfs_most_fragments(&fs) &&
	    has_room(&fs, plan,
		1 +
		    segments_for(
			&fs, plan, tree_demand(plan->tree, &fs.vol), plan->tree->nodes.count),
		0);
}

bool
lfs_fit(
    struct lfs *fs, const struct build_plan *plan, uint64_t used_segments, struct fsimg_error *err)
{
	uint64_t spare_bytes = lfs_spare_bytes(fs, used_segments);

	for (uint64_t count = used_segments + LEAST_MINFREESEG;
	     count * fs->segment_addrs + lfs_addrs(fs, lead_bytes(&fs->sb)) <=
	     lfs_most_fragments(fs);
	     count += 1 + count / 1000) {
		set_size(fs, &plan->options, lfs_bytes_for(&fs->sb, count), true);
		if (has_room(fs, plan,
			used_segments + segments_for(fs, plan, (struct demand){0}, 0), spare_bytes))
			return true;
	}
	return fail_too_large(plan, err);
}
