#include "lfs/log/tail.h"

#include "io/sector_scan.h"
#include "lfs/ifile.h"

/* Every reader of a crashed volume makes one search in vain, so past this it reads only heads. */
#define SEARCHED_BYTES (8 * MIB)

bool
tail_walk_open(struct tail_walk *walk, struct lfs *fs, struct fsimg_error *err)
{
	*walk = (struct tail_walk){.time = fs->sb.tstamp,
	    .next_segment = segment_of(fs, fs->sb.nextseg),
	    .search_bytes = 2 * volume_real_bytes(&fs->vol),
	    .may_go_on = (fs->sb.pflags & LFS_PF_CLEAN) == 0};
	if (!log_cursor_open(&walk->cursor, fs, err))
		return false;
	log_seek_chain(&walk->cursor, fs->sb.offset, fs->sb.serial);
	return true;
}

/*
 * Two things have higher serials and are no sequel: an offline change that was never committed,
 * and an older tail that a kernel ignored and has begun to write over.
 */
static bool
is_sequel(const struct tail_walk *walk)
{
	const struct summary *summary = &walk->cursor.partial.summary;
	uint64_t last = walk->cursor.last_serial;

	return summary->serial > last &&
	    summary->serial - last <= (walk->hole_count + 1) * walk->cursor.fs->segment_addrs &&
	    (summary->flags & SS_RFW) == 0 && summary->create >= walk->time;
}

static bool
spend(struct tail_walk *walk, uint64_t bytes)
{
	walk->search_bytes = sub_capped(walk->search_bytes, bytes);
	return walk->search_bytes > 0;
}

/* Looks behind the hole's first address, and ends the hole where it finds the sequel. */
static bool
search_hole(struct tail_walk *walk, struct log_hole *hole)
{
	const struct volume *vol = &walk->cursor.fs->vol;
	struct sector_scan scan;
	const uint8_t *sector;

	sector_scan_open(
	    &scan, vol->uncached, addr_offset(vol, hole->addr + 1), addr_offset(vol, hole->end));
	while ((sector = sector_scan_next(&scan)) != NULL && spend(walk, SECTOR_BYTES)) {
		if (get32(sector + SUMMARY_MAGIC_AT, vol->order) == SUMMARY_MAGIC &&
		    scan.offset % vol->addr_bytes == 0 &&
		    log_read(&walk->cursor, scan.offset / vol->addr_bytes) && is_sequel(walk)) {
			hole->end = walk->cursor.partial.addr;
			return true;
		}
	}
	return false;
}

static bool
search_from(struct tail_walk *walk, uint64_t addr)
{
	const struct lfs *fs = walk->cursor.fs;
	struct log_hole *hole = &walk->holes[walk->hole_count++];

	*hole = (struct log_hole){
	    addr, segment_end(fs, segment_of(fs, addr)), walk->cursor.last_serial};
	return (walk->hole_count <= 2 || walk->hole_count * segment_bytes(fs) <= SEARCHED_BYTES) &&
	    search_hole(walk, hole);
}

/* A kernel takes the clean segments in rising order. */
static uint64_t
next_clean_segment(struct tail_walk *walk, uint64_t segment)
{
	struct lfs *fs = walk->cursor.fs;
	struct fsimg_error ignored;
	struct seguse use;

	do
		segment = (segment + 1) % fs->segment_count;
	while (spend(walk, sizeof(use)) && seguse_get(fs, segment, &use, &ignored) &&
	    (use.flags & SEGUSE_DIRTY) != 0);
	return segment;
}

static bool
find_sequel(struct tail_walk *walk)
{
	struct log_cursor *cursor = &walk->cursor;
	const struct lfs *fs = cursor->fs;
	uint64_t broken = segment_of(fs, cursor->next_addr), segment = walk->next_segment;

	if (broken < fs->segment_count && cursor->next_addr >= segment_log_start(fs, broken) &&
	    search_from(walk, cursor->next_addr))
		return true;
	if (segment >= fs->segment_count || segment == broken)
		segment = next_clean_segment(
		    walk, broken < fs->segment_count ? broken : segment_of(fs, fs->sb.curseg));

	uint64_t first = segment;

	for (size_t tried = 1; tried < SEGMENTS_TRIED && spend(walk, fs->summary_bytes); tried++) {
		uint64_t start = segment_log_start(fs, segment);

		if (log_read(cursor, start) ? is_sequel(walk)
					    : segment != broken && search_from(walk, start))
			return true;
		if ((segment = next_clean_segment(walk, segment)) == first)
			break;
	}
	return false;
}

bool
tail_walk_next(struct tail_walk *walk)
{
	struct log_cursor *cursor = &walk->cursor;
	const struct partial *partial = &cursor->partial;

	walk->hole_count = 0;
	walk->has_jumped = !log_next(cursor);
	if (walk->has_jumped) {
		walk->why = cursor->why;
		if (!walk->may_go_on || !find_sequel(walk))
			return false;

		/* With no serial missing, it was only the way here that was wrong. */
		if (partial->summary.serial == cursor->last_serial + 1)
			walk->hole_count = 0;
		log_seek_chain(cursor, next_partial(cursor->fs, partial), partial->summary.serial);
	}
	walk->may_go_on = true;
	walk->time = partial->summary.create;
	walk->next_segment = segment_of(cursor->fs, partial->summary.next);
	return true;
}

struct inode_count {
	const struct lfs *fs;
	uint64_t possible, impossible;
	uint64_t ifile_addr;
};

static bool
count_inode(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct inode_count *count = context;

	(void)err;
	if (!inode_is_possible(count->fs, inode)) {
		count->impossible++;
		return true;
	}
	count->possible++;
	if (inode->inumber == IFILE_INO)
		count->ifile_addr = addr;
	return true;
}

/* The checksum covers only the first word of each block. */
bool
tail_walk_verify(struct tail_walk *walk, uint64_t *ifile_addr)
{
	struct log_cursor *cursor = &walk->cursor;
	const struct partial *partial = &cursor->partial;
	struct inode_count count = {.fs = cursor->fs};

	for (size_t i = 0; i < partial->inode_block_count; i++)
		inode_block_visit(
		    cursor->fs, partial->inode_blocks[i], count_inode, &count, &cursor->why);
	*ifile_addr = count.ifile_addr;
	return log_verify(cursor) &&
	    ((count.impossible == 0 && count.possible >= partial->summary.ninos) ||
		fail(&cursor->why, FSIMG_DAMAGED,
		    "the partial segment at %" PRIu64 " has damaged inodes", partial->addr));
}

/*
 * Directory operations are whole only without SS_CONT. And fsync always ends with an inode block,
 * while a partial of data alone can be torn and still pass its weak checksum. An empty one cannot.
 */
static bool
is_commit_point(const struct partial *partial)
{
	return (partial->summary.flags & SS_CONT) == 0 &&
	    (partial->inode_block_count > 0 ||
		(partial->block_count == 0 && (partial->summary.flags & SS_DIROP) != 0));
}

static void
note_fault(struct log_tail *tail, const struct fsimg_error *why)
{
	if (tail->why.code == FSIMG_OK)
		tail->why = *why;
	tail->ends_unread |= why->code == FSIMG_UNREADABLE;
}

static void
follow(struct tail_walk *walk, uint64_t to_serial, struct log_tail *tail)
{
	const struct partial *partial = &walk->cursor.partial;
	uint64_t checkpoint_addr = 0, ifile_addr = 0, start = tail->last_serial, found;

	while (tail_walk_next(walk)) {
		if (walk->has_jumped && tail->last_serial < to_serial)
			note_fault(tail, &walk->why);
		tail->last_serial = partial->summary.serial;
		if (tail->last_serial > to_serial && tail->why.code == FSIMG_OK)
			continue;

		bool is_sound = tail_walk_verify(walk, &found);

		if (!is_sound)
			note_fault(tail, &walk->cursor.why);
		if (!is_commit_point(partial))
			continue;
		if (found != 0) {
			checkpoint_addr = partial->addr;
			ifile_addr = found;
		}
		if (!is_sound)
			continue;
		tail->has_gap = tail->why.code != FSIMG_OK;
		tail->committed = tail->has_gap ? tail->committed : tail->last_serial - start;
		tail->final_serial = tail->last_serial;
		tail->ends_unread = false;
		tail->checkpoint_addr = checkpoint_addr;
		tail->ifile_addr = ifile_addr;
	}
	if (tail->last_serial > to_serial && tail->why.code == FSIMG_OK)
		error_set(&tail->why, FSIMG_NOT_FOUND, "it was asked to stop at serial %" PRIu64,
		    to_serial);
	else
		note_fault(tail, &walk->why);
	tail->ends_unread &= walk->may_go_on;
}

bool
lfs_find_tail(struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err)
{
	struct tail_walk walk;

	*tail = (struct log_tail){.last_serial = fs->sb.serial, .final_serial = fs->sb.serial};
	if (fs->how.layout == LFS_V1) {
		error_set(&tail->why, FSIMG_NOT_FOUND, "version 1 has no roll-forward");
		return true;
	}
	if (!tail_walk_open(&walk, fs, err))
		return false;
	follow(&walk, to_serial, tail);
	log_cursor_close(&walk.cursor);
	return true;
}

bool
tail_is_whole(const struct log_tail *tail, struct fsimg_error *err)
{
	return !tail->has_gap ||
	    fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_REPAIR,
		"the log has a gap, and goes on behind it to serial %" PRIu64 ": %s",
		tail->final_serial, tail->why.message);
}
