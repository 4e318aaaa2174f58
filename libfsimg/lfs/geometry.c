#include "lfs/lfs.h"

#define V1_SUMMARY_BYTES 512

static uint64_t
records_per_block(const struct lfs *fs, const struct record *record)
{
	return fs->vol.block_bytes / record->size_bytes[fs->how.layout];
}

void
lfs_set_geometry(struct lfs *fs)
{
	static const enum fsimg_format formats[] = {FSIMG_LFS_V1, FSIMG_LFS32, FSIMG_LFS64};
	const struct lfs_super *sb = &fs->sb;
	struct volume *vol = &fs->vol;
	bool v1 = fs->how.layout == LFS_V1;

	volume_set_format(
	    vol, &lfs_format, formats[fs->how.layout], fs->how.order, sb->bsize, sb->fsize);
	if (sb->maxsymlinklen == 0 && fs->how.layout != LFS_64) {
		vol->inline_link_limit = 0;
		vol->dir_layout = DIR_43BSD;
	}
	fs->segment_count = sb->nseg;
	fs->segment_addrs = lfs_addrs(fs, v1 ? sb->ssize * sb->bsize : sb->ssize);
	fs->segment0_addr = v1 ? sb->sboffs[0] : sb->s0addr;
	fs->pad_addrs = div_up(LFS_PAD_BYTES, vol->addr_bytes);
	fs->summary_bytes = v1 ? V1_SUMMARY_BYTES : sb->sumsize;
	fs->inode_block_bytes = v1 ? sb->bsize : sb->ibsize;
	fs->inodes_per_block = fs->inode_block_bytes / vol->inode_bytes;
	fs->seguses_per_block = records_per_block(fs, &seguse_record);
	fs->entries_per_block = records_per_block(fs, &ifile_entry_record);
	fs->seguse_lbn = sb->cleansz;
	fs->entries_lbn = sb->cleansz + sb->segtabsz;

	/* The makers of version 1 disagree on the unit of `size`; its segments are what counts. */
	vol->size_bytes = addr_offset(vol, max_u64(v1 ? 0 : sb->size, segment_start(fs, sb->nseg)));
	vol->first_addr = segment_log_start(fs, 0);
}

bool
segment_has_superblock(const struct lfs *fs, uint64_t segment)
{
	uint64_t start = segment_start(fs, segment);

	/* The primary has its place, whatever the list says. */
	if (fs->pad_addrs - start < fs->segment_addrs)
		return true;
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++) {
		if (fs->sb.sboffs[i] != 0 && fs->sb.sboffs[i] - start < fs->segment_addrs)
			return true;
	}
	return false;
}

uint64_t
segment_log_start(const struct lfs *fs, uint64_t segment)
{
	uint64_t start = max_u64(segment_start(fs, segment), fs->pad_addrs);

	return segment_has_superblock(fs, segment) ? start + fs->pad_addrs : start;
}
