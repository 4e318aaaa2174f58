#include "lfs/log/index.h"

#include "io/sector_scan.h"
#include "lfs/ifile.h"

#include <pthread.h>

/* Made in advance, since those who ask for a verdict could not tell lack of memory from damage. */
struct verifier {
	pthread_mutex_t lock;
	struct log_cursor cursor;
};

static bool
extends_run(const struct lfs *fs, const struct log_run *run, const struct logged_block *logged)
{
	return !logged->starts_finfo && run->lbn >= 0 &&
	    (uint64_t)logged->block.lbn ==
	    (uint64_t)run->lbn + run->size_bytes / fs->vol.block_bytes;
}

static bool
add_partial(struct log_index *index, const struct lfs *fs, const struct partial *partial,
    struct fsimg_error *err)
{
	struct indexed_partial entry = {.addr = partial->addr,
	    .end = partial->end,
	    .serial = partial->summary.serial,
	    .time = partial->summary.create,
	    .next_segment = segment_of(fs, partial->summary.next),
	    .first_run = index->runs.count,
	    .first_inode_block = index->inode_blocks.count,
	    .inode_block_count = partial->inode_block_count,
	    .inode_count = partial->summary.ninos,
	    .continues = (partial->summary.flags & SS_CONT) != 0,
	    .is_offline = (partial->summary.flags & SS_RFW) != 0};
	struct log_run *run = NULL;

	if (!vector_reserve(&index->runs, partial->block_count, err) ||
	    !vector_reserve(&index->inode_blocks, partial->inode_block_count, err))
		return false;
	for (size_t i = 0; i < partial->block_count; i++) {
		const struct logged_block *logged = &partial->blocks[i];

		if (run == NULL || !extends_run(fs, run, logged)) {
			run = &index->runs.items[index->runs.count++];
			*run = (struct log_run){logged->block.addr, logged->ino, logged->block.lbn,
			    (uint32_t)logged->version, 0};
		}
		run->size_bytes += (uint32_t)logged->block.size_bytes;
		entry.has_ifile_blocks |= logged->ino == IFILE_INO;
	}
	entry.run_count = index->runs.count - entry.first_run;
	for (size_t i = 0; i < partial->inode_block_count; i++)
		index->inode_blocks.items[index->inode_blocks.count++] = partial->inode_blocks[i];
	return vector_push(&index->partials, entry, err);
}

/* A damaged summary must not hide the newer partials behind it. */
static bool
find_later_partial(struct log_cursor *cursor)
{
	const struct lfs *fs = cursor->fs;
	struct sector_scan scan;
	const uint8_t *sector;

	sector_scan_open(&scan, fs->vol.uncached, addr_offset(&fs->vol, cursor->next_addr + 1),
	    addr_offset(&fs->vol, segment_end(fs, cursor->segment)));
	while ((sector = sector_scan_next(&scan)) != NULL) {
		if (get32(sector + SUMMARY_MAGIC_AT, fs->how.order) != SUMMARY_MAGIC ||
		    scan.offset % fs->vol.addr_bytes != 0)
			continue;
		cursor->next_addr = lfs_addrs(fs, scan.offset);
		if (log_next(cursor))
			return true;
	}
	return false;
}

static bool
is_dirty(struct lfs *fs, uint64_t segment)
{
	struct fsimg_error ignored;
	struct seguse use;

	return seguse_get(fs, segment, &use, &ignored) && (use.flags & SEGUSE_DIRTY) != 0;
}

static bool
next_in_segment(struct log_cursor *cursor, bool search)
{
	if (log_next(cursor))
		return true;
	if (cursor->at_start ? !search && cursor->why.code != FSIMG_DAMAGED &&
		    !is_dirty(cursor->fs, cursor->segment)
			     : segment_is_spent(cursor->fs, cursor->segment, cursor->next_addr))
		return false;
	return find_later_partial(cursor);
}

bool
log_index_segment(struct log_index *index, struct log_cursor *cursor, uint64_t segment, bool search,
    struct fsimg_error *err)
{
	bool ok = true;

	log_seek_segment(cursor, segment);
	while (ok && (search ? next_in_segment(cursor, true) : log_next(cursor)))
		ok = add_partial(index, cursor->fs, &cursor->partial, err);
	return ok;
}

static int
in_log_order(const void *left, const void *right)
{
	const struct indexed_partial *a = *(struct indexed_partial *const *)left,
				     *b = *(struct indexed_partial *const *)right;

	if (a->serial != b->serial)
		return compare_u64(a->serial, b->serial);
	return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
				  : compare_u64(a->addr, b->addr);
}

/*
 * An offline change starts where the log that it builds on ends. Gives that change, if it has gone
 * over the partial that followed this one. The one before shows that the serial is not damaged.
 */
static const struct indexed_partial *
offline_sequel(const struct log_index *index, const struct indexed_partial *before,
    const struct indexed_partial *partial, const struct indexed_partial *after)
{
	const struct indexed_partial *there = partial_at(index, partial->end);

	return there != NULL && there->is_offline && there->next_segment == partial->next_segment &&
		before->serial + 1 == partial->serial && after->serial > partial->serial + 1
	    ? there
	    : NULL;
}

/* A tail that was never committed, or was given up, is no part of the volume's past. */
static void
drop_abandoned(struct log_index *index)
{
	struct indexed_partial **partials = index->by_serial.items;
	const struct indexed_partial *sequel = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < index->by_serial.count; i++) {
		struct indexed_partial *partial = partials[i];

		if (sequel != NULL && !partial->is_offline && partial->serial < sequel->serial &&
		    partial->time <= sequel->time)
			continue;
		sequel = kept == 0 || i + 1 == index->by_serial.count
		    ? NULL
		    : offline_sequel(index, partials[kept - 1], partial, partials[i + 1]);
		partials[kept++] = partial;
	}
	index->by_serial.count = kept;
}

static bool
order_by_serial(struct log_index *index, struct fsimg_error *err)
{
	if (!vector_reserve(&index->by_serial, index->partials.count, err))
		return false;
	for (size_t i = 0; i < index->partials.count; i++)
		index->by_serial.items[index->by_serial.count++] = &index->partials.items[i];
	vector_sort(&index->by_serial, in_log_order);
	drop_abandoned(index);
	return true;
}

/* The first segment from this one on that is not wholly in a hole of the image. */
static uint64_t
next_written_segment(const struct lfs *fs, uint64_t segment)
{
	uint64_t start = addr_offset(&fs->vol, segment_start(fs, segment));

	return segment +
	    sub_capped(device_next_data(fs->vol.uncached, start), start) / segment_bytes(fs);
}

static bool
add_verifier(struct log_index *index, struct lfs *fs, struct fsimg_error *err)
{
	index->verifier = allocate(1, sizeof(*index->verifier), err);
	if (index->verifier == NULL)
		return false;
	pthread_mutex_init(&index->verifier->lock, NULL);
	return log_cursor_open(&index->verifier->cursor, fs, err);
}

bool
log_index_build(struct log_index *index, struct lfs *fs, bool search, struct fsimg_error *err)
{
	uint64_t present =
	    min_u64(fs->segment_count, div_up(volume_real_bytes(&fs->vol), segment_bytes(fs)));
	struct log_cursor cursor;
	bool ok = true;

	*index = (struct log_index){0};
	if (fs->how.layout == LFS_V1)
		return fail(err, FSIMG_UNSUPPORTED,
		    "version 1 of LFS does not number its log, so its past cannot be put in order");
	if (!log_cursor_open(&cursor, fs, err))
		return false;
	for (uint64_t segment = 0; ok && segment < present;
	     segment = next_written_segment(fs, segment + 1)) {
		ok = progress_count(&fs->vol.listener, "reading the log", segment, present, err);
		log_seek_segment(&cursor, segment);
		while (ok && next_in_segment(&cursor, search))
			ok = add_partial(index, fs, &cursor.partial, err);
	}
	log_cursor_close(&cursor);
	if (ok && order_by_serial(index, err) && log_index_find_holes(index, fs, err) &&
	    add_verifier(index, fs, err))
		return true;
	log_index_free(index);
	return false;
}

void
log_index_free(struct log_index *index)
{
	if (index->verifier != NULL) {
		log_cursor_close(&index->verifier->cursor);
		pthread_mutex_destroy(&index->verifier->lock);
	}
	free(index->verifier);
	free(index->partials.items);
	free(index->runs.items);
	free(index->inode_blocks.items);
	free(index->holes.items);
	free(index->by_serial.items);
	*index = (struct log_index){0};
}

/* The last item at or before `addr`. Each starts with its address, and they ascend. */
static void *
last_at_or_before(void *items, size_t count, size_t item_bytes, uint64_t addr)
{
	uint8_t *bytes = items;
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t start;

		memcpy(&start, bytes + middle * item_bytes, sizeof(start));
		if (start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low == 0 ? NULL : bytes + (low - 1) * item_bytes;
}

struct indexed_partial *
partial_at(const struct log_index *index, uint64_t addr)
{
	struct indexed_partial *partial =
	    last_at_or_before(index->partials.items, index->partials.count, sizeof(*partial), addr);

	return partial != NULL && addr < partial->end ? partial : NULL;
}

const struct log_hole *
hole_at(const struct log_index *index, uint64_t addr)
{
	const struct log_hole *hole =
	    last_at_or_before(index->holes.items, index->holes.count, sizeof(*hole), addr);

	return hole != NULL && addr < hole->end ? hole : NULL;
}

size_t
partials_up_to(const struct log_index *index, uint64_t serial)
{
	size_t low = 0, high = index->by_serial.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->by_serial.items[middle]->serial <= serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
partial_lists_block(const struct log_index *index, const struct lfs *fs,
    const struct indexed_partial *partial, const struct inode *owner, const struct block *block)
{
	const struct log_run *run = partial->run_count == 0
	    ? NULL
	    : last_at_or_before(index->runs.items + partial->first_run, partial->run_count,
		  sizeof(*run), block->addr);
	struct block listed;

	return run != NULL && run->ino == owner->inumber && run->version == owner->gen &&
	    run_block(
		fs, run, (block->addr - run->addr) / lfs_addrs(fs, fs->vol.block_bytes), &listed) &&
	    listed.addr == block->addr && listed.lbn == block->lbn &&
	    listed.size_bytes >= block->size_bytes;
}

bool
partial_lists_inode_block(
    const struct log_index *index, const struct indexed_partial *partial, uint64_t addr)
{
	const uint64_t *found = partial->inode_block_count == 0
	    ? NULL
	    : last_at_or_before(index->inode_blocks.items + partial->first_inode_block,
		  partial->inode_block_count, sizeof(*found), addr);

	return found != NULL && *found == addr;
}

bool
partial_is_sound(const struct log_index *index, struct lfs *fs, struct indexed_partial *partial,
    struct fsimg_error *err)
{
	struct log_cursor *cursor = &index->verifier->cursor;

	if (partial->verdict == DATA_UNTESTED) {
		pthread_mutex_lock(&index->verifier->lock);
		cursor->fs = fs;
		partial->verdict =
		    log_read(cursor, partial->addr) && log_verify(cursor) ? DATA_SOUND : DATA_TORN;
		pthread_mutex_unlock(&index->verifier->lock);
	}
	return partial->verdict == DATA_SOUND ||
	    fail(err, FSIMG_DAMAGED,
		"partial segment %" PRIu64 " is unreadable or has a wrong data checksum",
		partial->serial);
}

/* A hole ranks between two serials. 0 for an unknown place. */
static uint64_t
rank_in_log(const struct log_index *index, uint64_t addr)
{
	const struct indexed_partial *partial = partial_at(index, addr);
	const struct log_hole *hole = partial == NULL ? hole_at(index, addr) : NULL;

	return partial != NULL ? 2 * partial->serial + 1
	    : hole != NULL     ? 2 * hole->after_serial + 2
			       : 0;
}

bool
logged_after(const struct log_index *index, uint64_t addr, uint64_t other)
{
	uint64_t ours = rank_in_log(index, addr), theirs = rank_in_log(index, other);

	return ours != 0 && theirs != 0 && (ours == theirs ? addr > other : ours > theirs);
}

static bool
read_inode_block(struct lfs *fs, uint64_t addr, uint8_t *block)
{
	struct fsimg_error ignored;

	return device_read(
	    fs->vol.dev, block, fs->inode_block_bytes, addr_offset(&fs->vol, addr), &ignored);
}

bool
partial_inodes(const struct log_index *index, struct lfs *fs, const struct indexed_partial *partial,
    logged_inode_visitor *visit, void *context, struct fsimg_error *err)
{
	for (size_t i = 0; i < partial->inode_block_count; i++) {
		if (!inode_block_visit(fs,
			index->inode_blocks.items[partial->first_inode_block + i], visit, context,
			err))
			return false;
	}
	return true;
}

uint64_t
partial_checkpoint(
    const struct log_index *index, struct lfs *fs, const struct indexed_partial *partial)
{
	uint8_t block[MAX_BLOCK_BYTES];

	for (size_t i = partial->inode_block_count; !partial->continues && i-- > 0;) {
		uint64_t addr = index->inode_blocks.items[partial->first_inode_block + i];

		if (!read_inode_block(fs, addr, block))
			continue;
		for (uint64_t slot = 0; slot < fs->inodes_per_block; slot++) {
			if (inode_slot_number(fs, block, slot) == IFILE_INO)
				return addr;
		}
	}
	return 0;
}
