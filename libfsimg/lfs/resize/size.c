/* What follows from a new size, and which sizes there can be. */
#include "lfs/accounts.h"
#include "lfs/build/geometry.h"
#include "lfs/check/check.h"
#include "lfs/ifile.h"
#include "lfs/resize/resize.h"

/* The segment table is staged whole. */
#define MOST_SEGMENTS (UINT64_C(1) << 24)

/* Cleaning leaves a segment that is this nearly full: a fiftieth, and some more for summaries. */
#define SLACK_SHARE 32

/* What was the default becomes the new default. What was chosen stays, or shrinks in proportion. */
static void
scale_reserves(const struct lfs_super *old, struct lfs_super *sb)
{
	if (old->minfreeseg == lfs_usual_minfreeseg(old->nseg))
		sb->minfreeseg = lfs_usual_minfreeseg(sb->nseg);
	else
		sb->minfreeseg = min_u64(old->minfreeseg,
		    max_u64(lfs_usual_minfreeseg(0), old->minfreeseg * sb->nseg / old->nseg));
	if (sb->minfreeseg == old->minfreeseg || old->resvseg == 0)
		return;
	sb->resvseg = lfs_usual_resvseg(sb->minfreeseg);
	if (old->resvseg != lfs_usual_resvseg(old->minfreeseg))
		sb->resvseg =
		    min_u64(old->resvseg, sb->nseg < old->nseg ? sb->resvseg : UINT64_MAX);
}

struct lfs_super
resized_super(const struct lfs *fs, uint64_t size_bytes)
{
	struct lfs_super sb = fs->sb;

	sb.size = size_bytes / sb.fsize;
	sb.nseg = lfs_segments_in(&sb, size_bytes);
	if (sb.size >= fs->sb.size)
		sb.nseg = max_u64(sb.nseg, fs->sb.nseg);
	sb.segtabsz = div_up(sb.nseg, fs->seguses_per_block);
	scale_reserves(&fs->sb, &sb);
	for (size_t i = 1; i < LFS_SUPERBLOCKS; i++) {
		if (sb.sboffs[i] >= segment_start(fs, sb.nseg))
			sb.sboffs[i] = 0;
	}
	lfs_derive_fields(fs, &sb);
	return sb;
}

static bool
add_live(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	(void)segment;
	(void)err;
	if (use != NULL && (use->flags & SEGUSE_DIRTY) != 0)
		*(uint64_t *)context += use->nbytes;
	return use != NULL;
}

/* The segments that so many live bytes take once the cleaner has packed them. */
static uint64_t
packed_segments(const struct lfs *fs, uint64_t live_bytes)
{
	const struct volume *vol = &fs->vol;
	uint64_t files = fs->sb.nfiles + 2;
	uint64_t described = (live_bytes / vol->block_bytes + files) * vol->pointer_bytes +
	    files * finfo_record.size_bytes[fs->how.layout];
	uint64_t room = sub_capped(
	    segment_bytes(fs), vol->block_bytes + fs->summary_bytes + fs->inode_block_bytes);

	return 1 +
	    div_up(live_bytes + live_bytes / SLACK_SHARE + 2 * described,
		max_u64(room, vol->block_bytes));
}

/* It has as much room to spare as a new volume that is fitted to its files. */
static bool
is_enough(const struct lfs *fs, uint64_t live_bytes, uint64_t segments)
{
	struct lfs_super sb = resized_super(fs, lfs_bytes_for(&fs->sb, segments));
	uint64_t used = packed_segments(fs, live_bytes + sb.segtabsz * sb.bsize);
	uint64_t data_bytes = sub_capped(segments, sb.minfreeseg) * segment_bytes(fs);

	return used * segment_bytes(fs) + LFS_SUPERBLOCKS * LFS_PAD_BYTES +
	    lfs_spare_bytes(fs, used) + data_bytes / 100 * sb.minfree <=
	    data_bytes;
}

bool
lfs_size_limits(struct volume *vol, struct size_limits *limits, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	uint64_t live_bytes = 0, low = 2, high = fs->segment_count + 1;

	if (!seguse_scan(fs, add_live, &live_bytes, err))
		return false;
	live_bytes = sub_capped(live_bytes, fs->sb.segtabsz * vol->block_bytes);
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (is_enough(fs, live_bytes, middle))
			high = middle;
		else
			low = middle + 1;
	}
	limits->least_bytes = lfs_bytes_for(&fs->sb, low);
	limits->most_bytes = min_u64(mul_capped(lfs_most_fragments(fs), vol->frag_bytes),
	    lfs_bytes_for(&fs->sb, MOST_SEGMENTS));
	return true;
}
