#include "ffs/build/geometry.h"

#include "ffs/build/habits.h"
#include "ufs/blockmap.h"

#define LEAST_BLOCK_BYTES (4 * KIB)
#define LEAST_BYTES_PER_INODE (2 * (uint64_t)MAX_INODE_BYTES)
#define FRAGMENTS_PER_INODE 4
#define TIGHT_FRAGMENTS_PER_INODE 16
#define LEAST_SPARE_INODES 128
#define SPARE_BYTES (3 * MIB)
#define LEAST_FAST_MINFREE 5 /* with less kept free, a kernel should save space, not time */
#define REVOLUTIONS_PER_SECOND 60

/* A volume has at least this many groups, and so superblocks, if they need not be tiny. */
#define WANTED_GROUPS 4
#define WANTED_GROUP_BLOCKS 256

#define GROWING_GROUPS 16384

/* Even a short last group has a whole inode table, so small groups waste least. */
#define TIGHT_GROUP_BLOCKS 1536

/* What the BSDs reckon a header to be without its maps, by system and word size. */
#define LEAST_HEADER_BYTES 172
#define MOST_HEADER_BYTES 188

/* As NetBSD's newfs chooses them. */
static const struct {
	uint64_t below_bytes, fragment_bytes;
} fragment_sizes[] = {
    {20 * MIB, 512}, {1000 * MIB, KIB}, {128 * GIB, 2 * KIB}, {UINT64_MAX, 4 * KIB}};

uint64_t
ffs_spare_bytes(const struct build_plan *plan)
{
	return plan_is_tight(plan) ? 0 : SPARE_BYTES;
}

uint64_t
ffs_spare_inodes(const struct build_plan *plan, uint64_t used)
{
	return max_u64(plan->options.free_inodes,
	    plan->size_bytes == 0 && !plan_is_tight(plan) ? max_u64(LEAST_SPARE_INODES, used / 50)
							  : 0);
}

/* Generous, so that a tree seen whole fits one group. Being wrong costs only another group. */
static uint64_t
expected_bytes(const struct build_plan *plan)
{
	const struct fsimg_build_options *options = &plan->options;
	uint64_t bytes = plan->sample_bytes + plan->sample_nodes * KIB + options->free_bytes +
	    ffs_spare_bytes(plan);

	if (plan->size_bytes != 0)
		return plan->size_bytes;
	bytes = (bytes + bytes / 2 + options->free_inodes * LEAST_BYTES_PER_INODE) /
	    (100 - options->free_percent);
	return max_u64(mul_capped(bytes, 100), plan->sample_is_all ? 0 : GIB);
}

static void
choose_sizes(struct ffs_super *sb, const struct build_plan *plan)
{
	const struct fsimg_build_options *options = &plan->options;
	size_t row = plan->size_bytes == 0; /* the smallest blocks would limit the size of a file */

	while (row + 1 < COUNT_OF(fragment_sizes) &&
	    expected_bytes(plan) >= fragment_sizes[row].below_bytes)
		row++;
	sb->fsize = options->block_bytes != 0 ? options->block_bytes / FFS_MAX_FRAG
					      : fragment_sizes[row].fragment_bytes;
	sb->fsize = max_u64(sb->fsize, options->sector_bytes);
	if (options->fragment_bytes != 0)
		sb->fsize = options->fragment_bytes;
	sb->bsize = options->block_bytes != 0 ? options->block_bytes
					      : min_u64(FFS_MAX_FRAG * sb->fsize, MAX_BLOCK_BYTES);
}

/* What the average file takes, with its inode. Too few inodes would cost whole groups. */
static uint64_t
tight_bytes_per_inode(const struct ffs_super *sb, const struct build_plan *plan)
{
	uint64_t bytes = plan->sample_bytes / (plan->sample_nodes + FSIMG_ROOT_INO) +
	    sb->bsize / sb->inopb + (plan->sample_is_all ? 0 : sb->fsize / 2);

	return min_u64(
	    max_u64(plan->sample_is_all ? bytes : bytes - bytes / 8, LEAST_BYTES_PER_INODE),
	    TIGHT_FRAGMENTS_PER_INODE * sb->fsize);
}

/* As dense as the input seems to need, but never sparser than newfs makes them. */
static uint64_t
bytes_per_inode(const struct ffs_super *sb, const struct build_plan *plan)
{
	uint64_t bytes = FRAGMENTS_PER_INODE * sb->fsize;
	uint64_t wanted =
	    FSIMG_ROOT_INO + plan->sample_nodes + ffs_spare_inodes(plan, plan->sample_nodes);

	if (plan->options.bytes_per_inode != 0)
		return plan->options.bytes_per_inode;
	if (plan_is_tight(plan) && plan->options.free_inodes == 0)
		return tight_bytes_per_inode(sb, plan);
	if (!plan->sample_is_all) {
		uint64_t average =
		    plan->sample_bytes / max_u64(1, plan->sample_nodes) + sb->fsize / 2;

		bytes = min_u64(
		    bytes, max_u64(average, plan->size_bytes == 0 ? sb->fsize : 2 * sb->fsize));
	}
	bytes = min_u64(bytes, expected_bytes(plan) / (wanted + wanted / 8));
	return max_u64(
	    bytes, max_u64(LEAST_BYTES_PER_INODE, expected_bytes(plan) / (INT32_MAX / 2)));
}

static uint64_t
header_bytes(const struct ffs_super *sb, uint64_t fixed_bytes)
{
	uint64_t clusters = sizeof(uint32_t) * sb->contigsumsize + div_up(sb->fpg / sb->frag, 8);

	return round_up(fixed_bytes + div_up(sb->ipg, 8) + div_up(sb->fpg, 8) +
		(sb->contigsumsize == 0 ? 0 : clusters),
	    sb->fsize);
}

/* Whether such a group's maps fit in one block. */
static bool
set_group_size(struct ffs *fs, uint64_t frags, uint64_t density)
{
	struct ffs_super *sb = &fs->sb;

	sb->fpg = round_up(frags, FFS_MAX_FRAG);
	sb->ipg = round_up(div_up(sb->fpg * sb->fsize, density), sb->inopb);
	sb->dblkno = sb->iblkno + sb->ipg / sb->inopb * sb->frag;
	sb->cgsize = header_bytes(sb, MOST_HEADER_BYTES);
	return sb->cgsize <= sb->bsize && (fs->how.layout == FFS_UFS2 || sb->ipg <= INT16_MAX);
}

static uint64_t
largest_group_frags(struct ffs *fs, uint64_t density)
{
	uint64_t frags = 0;

	for (uint64_t step = 8 * fs->sb.bsize; step >= FFS_MAX_FRAG; step /= 2)
		frags += set_group_size(fs, frags + step, density) ? step : 0;
	return max_u64(frags, FFS_MAX_FRAG);
}

/* OpenBSD demands its own size of header, so a group is moved to where all reckon the same. */
static void
settle_group_size(struct ffs *fs, uint64_t frags, uint64_t density)
{
	const struct ffs_super *sb = &fs->sb;
	bool fits;

	while ((fits = set_group_size(fs, frags, density)) &&
	    header_bytes(sb, LEAST_HEADER_BYTES) != sb->cgsize)
		frags += FFS_MAX_FRAG;
	while (
	    frags > FFS_MAX_FRAG && (!fits || header_bytes(sb, LEAST_HEADER_BYTES) != sb->cgsize))
		fits = set_group_size(fs, frags -= FFS_MAX_FRAG, density);
}

static void
choose_groups(struct ffs *fs, const struct build_plan *plan)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t density = bytes_per_inode(sb, plan), largest = largest_group_frags(fs, density);
	uint64_t frags = max_u64(1, expected_bytes(plan) / sb->fsize),
		 least = WANTED_GROUP_BLOCKS * sb->frag;

	if (plan_is_tight(plan) && !plan->sample_is_all)
		frags = min_u64(TIGHT_GROUP_BLOCKS * sb->frag, largest);
	else if (plan->size_bytes == 0)
		frags = min_u64(max_u64(frags, least), largest);
	else
		frags = div_up(
		    frags, max_u64(div_up(frags, largest), min_u64(WANTED_GROUPS, frags / least)));
	settle_group_size(fs, frags, density);
}

static void
set_constants(struct ffs *fs, const struct build_plan *plan)
{
	const struct fsimg_build_options *options = &plan->options;
	struct ffs_super *sb = &fs->sb;
	bool wide = fs->how.layout == FFS_UFS2;

	sb->magic = UFS1_MAGIC;
	if (wide)
		sb->magic = options->format == FSIMG_UFS2EA ? UFS2EA_MAGIC : UFS2_MAGIC;
	sb->inodefmt = FS_44INODEFMT;
	ffs_super_derive(sb, fs->how.layout);
	sb->sblockloc = wide ? UFS2_SUPER_AT : UFS1_SUPER_AT;
	sb->sblkno = round_up(sb->sblockloc + FFS_SUPER_ROOM, sb->bsize) / sb->fsize;
	sb->cblkno = sb->sblkno + round_up(FFS_SUPER_ROOM, sb->bsize) / sb->fsize;
	sb->iblkno = sb->cblkno + sb->frag;
	sb->sbsize = min_u64(round_up(FFS_SUPER_BYTES, sb->fsize), FFS_SUPER_ROOM);
	sb->fsbtodb = log2_u64(sb->fsize / SECTOR_BYTES);
	sb->maxsymlinklen = wide ? MAX_INLINE_BYTES : MAX_INLINE_BYTES / 2;

	sb->maxcontig = MAX_BLOCK_BYTES / sb->bsize;
	sb->contigsumsize = sb->maxcontig == 1 ? 0 : min_u64(sb->maxcontig, FFS_MAX_CLUSTER);
	sb->maxbpg = sb->nindir;
	sb->maxbsize = sb->bsize;
	sb->avgfilesize = USUAL_FILE_BYTES;
	sb->avgfpdir = USUAL_FILES_PER_DIRECTORY;
	sb->time = plan->now;
	sb->id[0] = (uint32_t)plan->now;
	sb->id[1] = plan_random(plan, 0);
	sb->clean = FS_ISCLEAN;
	sb->old_flags = FS_FLAGS_UPDATED;
	sb->flags = options->soft_updates ? FS_DOSOFTDEP : 0;
	if (options->name != NULL)
		memcpy(sb->volname, options->name, strlen(options->name));
}

/* UFS1 must describe a disk: each group is one cylinder of one track. UFS2 stores little of it. */
static void
set_old_disk(struct ffs_super *sb)
{
	sb->cpg = sb->nrpos = sb->interleave = sb->ntrak = 1;
	sb->cgmask = UINT32_MAX;
	sb->rps = REVOLUTIONS_PER_SECOND;
	sb->postblformat = FS_DYNAMICPOSTBLFMT;
	sb->nspf = sb->fsize / SECTOR_BYTES;
}

void
ffs_resize(struct ffs *fs, uint64_t size)
{
	struct ffs_super *sb = &fs->sb;

	ffs_super_set_size(sb, size);
	sb->providersize = size;
	sb->spc = sb->nsect = sb->npsect = sb->fpg * sb->nspf;
	sb->csaddr = sb->dblkno;
	ffs_set_geometry(fs);
	sb->maxfilesize = max_file_bytes(&fs->vol) - 1;
}

uint64_t
ffs_most_groups(const struct ffs *fs, const struct build_plan *plan)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t most = min_u64(GROWING_GROUPS, INT32_MAX / sb->ipg);

	if (plan->size_bytes != 0)
		return sb->ncg;
	if (plan->sample_is_all)
		most = min_u64(most,
		    max_u64(sb->bsize / ffs_counts_record.size_bytes[0],
			2 * expected_bytes(plan) / (sb->fpg * sb->fsize)));
	return fs->how.layout == FFS_UFS2 ? most : min_u64(most, INT32_MAX / sb->fpg);
}

uint64_t
ffs_summary_end(const struct ffs *fs, const struct build_plan *plan)
{
	const struct ffs_super *sb = &fs->sb;

	return sb->csaddr +
	    div_up(ffs_most_groups(fs, plan) * ffs_counts_record.size_bytes[0], sb->bsize) *
	    sb->frag;
}

bool
ffs_plan_geometry(struct ffs *fs, const struct build_plan *plan)
{
	const struct ffs_super *sb = &fs->sb;

	*fs = (struct ffs){.how = {plan->options.format == FSIMG_UFS1 ? FFS_UFS1 : FFS_UFS2,
			       plan->options.big_endian ? BIG : LITTLE},
	    .dialect = ffs_dialect_of(plan->options.os),
	    .vol.dev = plan->dev};
	choose_sizes(&fs->sb, plan);
	set_constants(fs, plan);
	set_old_disk(&fs->sb);
	ffs_follow_system(fs, &plan->options);
	fs->sb.optim = sb->minfree < LEAST_FAST_MINFREE ? OPTIMISE_SPACE : OPTIMISE_TIME;
	choose_groups(fs, plan);

	uint64_t size = plan->size_bytes == 0 ? sb->fpg : plan->size_bytes / sb->fsize;

	ffs_resize(fs, size % sb->fpg < ffs_least_group_frags(sb) ? size - size % sb->fpg : size);
	return sb->size != 0 && sb->size >= ffs_least_blocks(&plan->options) * sb->frag &&
	    ffs_summary_end(fs, plan) + sb->frag <= group_frags(sb, 0);
}

static bool
check_options(const struct fsimg_build_options *options, struct fsimg_error *err)
{
	uint64_t block = options->block_bytes,
		 most_name = sizeof((struct ffs_super){0}.volname) - 2;

	if (options->segment_bytes != 0)
		return fail(err, FSIMG_INVALID, "FFS has no segments");
	if (options->name != NULL && strlen(options->name) > most_name)
		return fail(
		    err, FSIMG_INVALID, "a volume's name has at most %" PRIu64 " bytes", most_name);
	if (options->bytes_per_inode != 0 && options->bytes_per_inode < LEAST_BYTES_PER_INODE)
		return fail(err, FSIMG_INVALID,
		    "there must be at least %" PRIu64 " bytes for each inode",
		    LEAST_BYTES_PER_INODE);
	return ffs_check_system(options, err) &&
	    check_block_size("block", block, LEAST_BLOCK_BYTES, MAX_BLOCK_BYTES, err) &&
	    check_block_size("fragment", options->fragment_bytes,
		max_u64(SECTOR_BYTES, block / FFS_MAX_FRAG), block == 0 ? MAX_BLOCK_BYTES : block,
		err);
}

bool
ffs_check_plan(const struct build_plan *plan, struct fsimg_error *err)
{
	struct ffs fs;

	if (!check_options(&plan->options, err))
		return false;

	bool summaries_fit = ffs_plan_geometry(&fs, plan) || fs.sb.ncg <= WANTED_GROUPS;

	if (fs.how.layout != FFS_UFS2 && fs.sb.size > INT32_MAX)
		return fail(err, FSIMG_LIMIT,
		    "a ufs1 volume has fewer than 2^31 fragments; use ufs2, or larger fragments");
	return (summaries_fit && fs.vol.inode_limit <= UINT32_MAX) ||
	    fail(err, FSIMG_LIMIT,
		"that makes too many groups or inodes; use larger blocks, or more bytes for each "
		"inode");
}
