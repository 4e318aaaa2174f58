/*
 * newfs readies only the first inodes of each UFS2 group, so those of an earlier volume with the
 * same geometry lie just behind them. On UFS1 it wipes them all.
 */
#include "ffs/former.h"

#include "disk/table.h"
#include "ffs/group.h"
#include "ffs/inodes.h"
#include "ffs/super.h"
#include "recover/reachable.h"

#define BLOCKS_TRACED 4 /* in each group */

static bool
read_inode_block(const struct ffs *fs, uint64_t first_ino, uint8_t raw[MAX_BLOCK_BYTES])
{
	return table_peek(fs->vol.uncached, raw, fs->sb.bsize, ffs_inode_offset(fs, first_ino));
}

static bool
is_unused_block(const struct ffs *fs, uint64_t first_ino)
{
	uint8_t raw[MAX_BLOCK_BYTES];

	if (!read_inode_block(fs, first_ino, raw))
		return false;
	for (uint64_t i = 0; i < fs->sb.inopb; i++) {
		if (!ffs_slot_is_free(raw + i * fs->vol.inode_bytes))
			return false;
	}
	return true;
}

/* A block that holds neither its files nor fresh inodes was never written, whatever is claimed. */
static bool
list_inodes(struct ffs *fs, const struct group *group, range_list *ranges, struct fsimg_error *err)
{
	uint64_t first = group->index * fs->sb.ipg, ready;
	uint64_t last_used = bitmap_find_last(&group->used_inodes, fs->sb.ipg);

	if (!group_inodes_ready(fs, group->index, &ready, err))
		return false;
	for (uint64_t at = 0; at < ready; at += fs->sb.inopb) {
		if (((last_used < fs->sb.ipg && at <= last_used) ||
			is_unused_block(fs, first + at)) &&
		    !add_range(ranges, ffs_inode_offset(fs, first + at), fs->sb.bsize, err))
			return false;
	}
	return true;
}

/* The summary area counts as data. */
static bool
list_data(
    const struct ffs *fs, const struct group *group, range_list *ranges, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	struct frag_run metadata = group_metadata(sb, group->index);
	uint64_t base = group_base(sb, group->index), end = base + group_frags(sb, group->index);

	for (uint64_t addr = base, start = base; addr <= end; addr++) {
		if (addr < end && !bitmap_test(&group->free_frags, addr - base) &&
		    addr - metadata.addr >= metadata.count)
			continue;
		if (!add_range(ranges, start * sb->fsize, (addr - start) * sb->fsize, err))
			return false;
		start = addr + 1;
	}
	return true;
}

bool
ffs_list_contents(struct volume *vol, range_list *ranges, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	struct fsimg_error ignored;
	struct group group;
	bool ok = true;

	if (!group_init(fs, &group, err))
		return false;
	for (uint64_t i = 0; ok && i < min_u64(fs->sb.ncg, fs->groups_present); i++) {
		ok = !group_read_sound(fs, &group, i, &ignored) ||
		    (add_range(ranges, group_header_offset(&fs->sb, i), fs->sb.cgsize, err) &&
			list_inodes(fs, &group, ranges, err) && list_data(fs, &group, ranges, err));
	}
	group_free(&group);
	return ok;
}

static bool
is_live_file(const struct ffs *fs, const struct inode *inode)
{
	uint64_t held = mul_capped(inode->blocks, fs->vol.count_bytes);

	return (inode_type(inode) == FSIMG_REGULAR || inode_is_directory(inode)) &&
	    inode->nlink > 0 && inode->size > 0 && inode->size <= held &&
	    held <= fs->vol.size_bytes && held % fs->sb.fsize == 0 &&
	    ffs_run_is_data(&fs->sb, (struct frag_run){inode->db[0], 1});
}

/* A directory knows its own number, and so shows whether the tables have moved. */
static void
trace_block(const struct ffs *fs, uint64_t first_ino, struct trace *trace)
{
	const struct volume *vol = &fs->vol;
	uint8_t raw[MAX_BLOCK_BYTES], chunk[MAX_CHUNK_BYTES];
	struct inode inode;
	uint64_t parent;

	if (!read_inode_block(fs, first_ino, raw))
		return;
	for (uint64_t i = 0; i < fs->sb.inopb; i++) {
		inode_decode(vol, raw + i * vol->inode_bytes, &inode);
		if (!is_live_file(fs, &inode))
			continue;
		trace->is_found = trace->fits = true;
		trace->is_sure |= inode_is_directory(&inode) &&
		    table_peek(vol->uncached, chunk, vol->dir_chunk_bytes,
			addr_offset(vol, inode.db[0])) &&
		    chunk_starts_directory(vol, chunk, &parent) == first_ino + i;
	}
}

bool
ffs_trace_former(struct volume *vol, struct trace *trace, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	uint64_t groups = min_u64(fs->sb.ncg, fs->groups_present), ready;

	*trace = (struct trace){0};
	for (uint64_t i = 0; i < min_u64(groups, SAMPLES) && !trace->is_sure; i++) {
		uint64_t group = sample_index(i, groups);

		if (!group_inodes_ready(fs, group, &ready, err))
			return false;
		for (uint64_t n = 0; n < BLOCKS_TRACED && ready + n * fs->sb.inopb < fs->sb.ipg;
		     n++)
			trace_block(fs, group * fs->sb.ipg + ready + n * fs->sb.inopb, trace);
	}
	return true;
}

/* Where a group has no header, its inode table is judged by what it holds. Inodes bear no id. */
bool
ffs_revive(struct volume *vol, uint64_t id, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);

	(void)id;
	fs->sb.clean = 0;
	memset(fs->sb.snapinum, 0, sizeof(fs->sb.snapinum));
	for (uint64_t group = 0; group < min_u64(fs->sb.ncg, fs->groups_present); group++) {
		uint64_t at = group_super_offset(&fs->sb, group);

		if (fits_within(at, fs->sb.sbsize, vol->dev->size_bytes) &&
		    !ffs_super_write(fs, at, err))
			return false;
	}
	return ffs_super_write(fs, fs->primary_offset, err);
}
