/* A summary holds the addresses of its inode blocks, and so shows where its volume starts. */
#include "lfs/identity.h"

#include "disk/table.h"
#include "lfs/former.h"
#include "lfs/super.h"

uint64_t
segments_within(const struct device *dev, const struct lfs *fs)
{
	return min_u64(fs->segment_count, div_up(dev->size_bytes, segment_bytes(fs)));
}

bool
peek_summary(struct device *dev, const struct lfs *fs, uint64_t at, struct summary *summary)
{
	uint8_t raw[SECTOR_BYTES];

	if (!table_peek(dev, raw, sizeof(raw), at))
		return false;
	record_decode(&summary_record, fs->how, raw, summary);
	return summary->magic == SUMMARY_MAGIC;
}

/* Whether the summary at that byte has its first inode block in the same segment. */
static bool
inodes_follow(struct device *dev, const struct lfs *fs, uint64_t at)
{
	uint8_t raw[sizeof(uint64_t)];
	uint64_t width = fs->vol.pointer_bytes, summary_bytes = fs->summary_bytes;

	return table_peek(dev, raw, width, at + summary_bytes - width) &&
	    addr_offset(&fs->vol, pointer_get(&fs->vol, raw, 0)) - (at + summary_bytes) <
	    segment_bytes(fs) - summary_bytes;
}

static bool
has_ifile_inode(struct device *dev, const struct lfs *fs)
{
	uint8_t raw[MAX_BLOCK_BYTES];
	struct inode inode;

	if (!table_peek(dev, raw, fs->inode_block_bytes, addr_offset(&fs->vol, fs->sb.idaddr)))
		return false;
	for (uint64_t i = 0; i < fs->inodes_per_block; i++) {
		inode_decode(&fs->vol, raw + i * fs->vol.inode_bytes, &inode);
		if (inode.inumber == IFILE_INO && inode_type(&inode) == FSIMG_REGULAR &&
		    inode.size > 0 && inode.size % fs->vol.block_bytes == 0)
			return true;
	}
	return false;
}

/* Most segments also lead to the very next, which by chance a few do from a wrong start too. */
bool
lfs_log_bears_ident(struct device *dev, const struct lfs *fs)
{
	uint64_t segments = segments_within(dev, fs), own = 0, in_step = 0;
	struct summary summary;

	for (uint64_t i = 0; i < min_u64(segments, SAMPLES); i++) {
		uint64_t segment = sample_index(i, segments), at = log_start_offset(fs, segment);

		if (!peek_summary(dev, fs, at, &summary) || summary.ident != fs->sb.ident)
			continue;
		if (summary.ninos > 0 && inodes_follow(dev, fs, at))
			return true;
		own++;
		in_step += summary.next == segment_start(fs, segment + 1);
	}
	return in_step > 1 && 2 * in_step > own;
}

bool
lfs_log_is_in_place(struct device *dev, const struct lfs *fs)
{
	return has_ifile_inode(dev, fs) || lfs_log_bears_ident(dev, fs);
}

static void
weigh(struct volume *vol, struct evidence *evidence)
{
	const struct lfs *fs = lfs_of(vol);
	const struct lfs_super *sb = &fs->sb;
	const uint64_t fields[] = {sb->magic, fs->how.order, sb->bsize, sb->fsize, sb->ssize,
	    sb->sumsize, sb->ibsize, sb->s0addr};
	struct lfs_super_copy copy;
	struct summary first;

	*evidence = (struct evidence){.id = sb->ident,
	    .shape = hash_fields(fields, COUNT_OF(fields)),
	    .size_bytes = vol->size_bytes,
	    .time = sb->tstamp,
	    .superblock_offset = fs->origin.disk_offset,
	    .has_root = lfs_log_is_in_place(vol->uncached, fs)};
	for (size_t i = 0; i < LFS_SUPERBLOCKS && (i == 0 || sb->sboffs[i] != 0); i++) {
		lfs_super_read_copy(fs, i, &copy);
		if (i == 0)
			evidence->has_primary = copy.fault == NULL;
		else if (copy.disk_offset < vol->dev->size_bytes)
			count_landmark(evidence, copy.disk_offset, copy.fault == NULL);
	}

	/* Every new volume writes its first segment, so what is there is the latest one's. */
	if (peek_summary(vol->uncached, fs, log_start_offset(fs, 0), &first) &&
	    first.ident != sb->ident) {
		count_landmark(evidence, log_start_offset(fs, 0), false);
		evidence->has_root &= evidence->has_primary;
	}
}

static bool
list_superblocks(struct volume *vol, range_list *ranges, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(vol);
	struct lfs_super_copy copy;

	for (size_t i = 0; i < LFS_SUPERBLOCKS && (i == 0 || fs->sb.sboffs[i] != 0); i++) {
		lfs_super_read_copy(fs, i, &copy);
		if (copy.fault == NULL &&
		    !add_range(ranges, copy.disk_offset, LFS_SUPER_BYTES, err))
			return false;
	}
	return true;
}

static bool
may_hold_file(struct volume *vol, uint64_t disk_offset)
{
	const struct lfs *fs = lfs_of(vol);
	uint64_t segment = segment_of(fs, lfs_addrs(fs, disk_offset));

	return segment < fs->segment_count && disk_offset >= log_start_offset(fs, segment);
}

const struct identity_ops lfs_identity_ops = {weigh, list_superblocks, may_hold_file,
    lfs_list_contents, lfs_trace_former, lfs_revive, lfs_revive_inferred};
