#include "lfs/check/fix_ifile_segment.h"

#include "lfs/clean/vacate.h"
#include "lfs/ifile.h"

/* Whether the checksum would be right with the Ifile's mode and link count back at `addr`. */
static bool
is_explained(struct log_cursor *cursor, uint64_t addr)
{
	const struct lfs *fs = cursor->fs;
	struct partial *partial = &cursor->partial;
	struct fsimg_error ignored;
	uint8_t now[sizeof(uint32_t)];

	for (size_t i = 0; i < partial->inode_block_count; i++) {
		if (partial->inode_blocks[i] == addr &&
		    device_read(
			fs->vol.dev, now, sizeof(now), addr_offset(&fs->vol, addr), &ignored)) {
			partial->summary.datasum ^=
			    datasum_of(fs, now) ^ ifile_inode(fs)->mode ^ ifile_inode(fs)->nlink;
			return log_verify(cursor);
		}
	}
	return false;
}

static bool
is_only_fault(struct log_cursor *cursor, uint64_t addr, uint64_t partials)
{
	bool is_faulty = false;

	log_seek_segment(cursor, segment_of(cursor->fs, addr));
	for (uint64_t n = 0; n < partials && log_next(cursor); n++) {
		if (log_verify(cursor))
			continue;
		if (!is_explained(cursor, addr))
			return false;
		is_faulty = true;
	}
	return is_faulty;
}

bool
lfs_leave_ifile_segment(struct lfs *fs, uint64_t addr, struct fsimg_error *err)
{
	uint64_t segment = segment_of(fs, addr);
	struct log_cursor cursor;
	struct seguse use;
	bool fits;

	if (addr < fs->vol.first_addr || segment >= fs->segment_count)
		return true;
	if (!seguse_get(fs, segment, &use, err) || !log_cursor_open(&cursor, fs, err))
		return false;

	bool must_move = use.nbytes > 0 && is_only_fault(&cursor, addr, use.nsums);

	log_cursor_close(&cursor);
	return !must_move ||
	    (lfs_begin_changes(fs, err) && lfs_recount(fs, err) &&
		stage_segment(fs, segment, &fits, err) &&
		(!fits || stage_checkpoint(&fs->vol, err)));
}
