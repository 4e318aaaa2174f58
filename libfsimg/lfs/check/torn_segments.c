/* Emptying the segments in which a repair has left wrong data checksums. */
#include "lfs/check/check.h"
#include "lfs/clean/vacate.h"

/* Each costs a pass over the volume. */
#define MOST_SEGMENTS 64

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

struct torn {
	struct log_cursor cursor;
	uint64_t ifile_addr, serial; /* of the old checkpoint */
	VECTOR(uint64_t) segments;
};

static bool
has_only_known_faults(struct torn *torn, uint64_t segment, uint64_t partials)
{
	struct log_cursor *cursor = &torn->cursor;
	bool is_faulty = false;

	log_seek_segment(cursor, segment);
	for (uint64_t n = 0; n < partials && log_next(cursor); n++) {
		if (log_verify(cursor))
			continue;
		if (cursor->last_serial <= torn->serial && !is_explained(cursor, torn->ifile_addr))
			return false;
		is_faulty = true;
	}
	return is_faulty;
}

static bool
find_torn(struct lfs *fs, struct torn *torn, struct fsimg_error *err)
{
	struct log_index index;
	uint64_t tested = UINT64_MAX;
	bool ok = log_index_build(&index, fs, false, err);
	const struct indexed_partial *home = partial_at(&index, torn->ifile_addr);

	torn->serial = home == NULL ? UINT64_MAX : home->serial;
	for (size_t i = 0; ok && i < index.partials.count && torn->segments.count < MOST_SEGMENTS;
	     i++) {
		uint64_t segment = segment_of(fs, index.partials.items[i].addr);
		struct seguse use;

		if (index.partials.items[i].serial < torn->serial || segment == tested)
			continue;
		tested = segment;
		ok = seguse_get(fs, segment, &use, err) &&
		    (use.nbytes == 0 || !has_only_known_faults(torn, segment, use.nsums) ||
			vector_push(&torn->segments, segment, err));
	}
	log_index_free(&index);
	return ok;
}

bool
lfs_leave_torn_segments(struct lfs *fs, uint64_t addr, struct fsimg_error *err)
{
	struct torn torn = {.ifile_addr = addr};
	bool fits = true;

	if (!log_cursor_open(&torn.cursor, fs, err))
		return false;

	bool ok = find_torn(fs, &torn, err) &&
	    (torn.segments.count == 0 || (lfs_begin_changes(fs, err) && lfs_recount(fs, err)));

	for (size_t i = 0; ok && fits && i < torn.segments.count; i++)
		ok = stage_segment(fs, torn.segments.items[i], &fits, err) &&
		    (!fits || stage_checkpoint(&fs->vol, err));
	log_cursor_close(&torn.cursor);
	free(torn.segments.items);
	return ok;
}
