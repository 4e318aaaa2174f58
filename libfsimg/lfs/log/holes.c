/* The parts of the log whose summaries are lost, and what they still hold. */
#include "lfs/ifile.h"
#include "lfs/log/index.h"
#include "ufs/blockmap.h"

/* A change ends with the Ifile, whose inode may have a partial to itself. */
static bool
is_amid_offline_change(const struct log_index *index, size_t position)
{
	struct indexed_partial *const *partials = index->by_serial.items;

	return partials[position]->is_offline && !partials[position]->has_ifile_blocks &&
	    (position == 0 || !partials[position - 1]->has_ifile_blocks ||
		partials[position]->run_count > 0);
}

bool
log_breaks_after(const struct log_index *index, const struct lfs *fs, size_t position)
{
	if (position + 1 >= index->by_serial.count)
		return false;

	const struct indexed_partial *partial = index->by_serial.items[position],
				     *next = index->by_serial.items[position + 1];

	/* Offline tools skip a serial on purpose, and so does a kernel after rolling forward. */
	if (next->serial <= partial->serial + 1 ||
	    (next->is_offline && next->serial == partial->serial + 2 &&
		!is_amid_offline_change(index, position)))
		return false;
	if (!segment_is_spent(fs, segment_of(fs, partial->addr), partial->end))
		return next->addr != partial->end;

	const struct indexed_partial *there = partial->next_segment < fs->segment_count
	    ? partial_at(index, segment_log_start(fs, partial->next_segment))
	    : NULL;

	return there == NULL || there->serial <= partial->serial;
}

static bool
add_hole(struct log_index *index, struct log_hole hole, struct fsimg_error *err)
{
	return hole.addr >= hole.end || vector_push(&index->holes, hole, err);
}

/* What the log took after this partial: the rest of its segment, and perhaps all of the next. */
static bool
add_holes_after(struct log_index *index, const struct lfs *fs,
    const struct indexed_partial *partial, uint64_t missing, struct fsimg_error *err)
{
	uint64_t segment = segment_of(fs, partial->addr), next = partial->next_segment;
	bool is_spent = segment_is_spent(fs, segment, partial->end);

	if (!is_spent &&
	    !add_hole(index,
		(struct log_hole){partial->end, segment_end(fs, segment), partial->serial}, err))
		return false;
	return missing <= !is_spent || next >= fs->segment_count ||
	    partial_at(index, segment_log_start(fs, next)) != NULL ||
	    add_hole(index,
		(struct log_hole){
		    segment_log_start(fs, next), segment_end(fs, next), partial->serial},
		err);
}

static int
shortest_first(const void *left, const void *right)
{
	const struct log_hole *a = left, *b = right;

	return a->addr != b->addr ? compare_u64(a->addr, b->addr)
	    : a->end != b->end    ? compare_u64(a->end, b->end)
				  : compare_u64(b->after_serial, a->after_serial);
}

/* A hole may be found from both sides. Only the partial behind it knows where it ends. */
static void
drop_repeats(struct log_index *index)
{
	size_t kept = 0;

	vector_sort(&index->holes, shortest_first);
	for (size_t i = 0; i < index->holes.count; i++) {
		if (kept == 0 || index->holes.items[i].addr >= index->holes.items[kept - 1].end)
			index->holes.items[kept++] = index->holes.items[i];
	}
	index->holes.count = kept;
}

bool
log_index_find_holes(struct log_index *index, const struct lfs *fs, struct fsimg_error *err)
{
	uint64_t end = 0;
	bool ok = true;

	for (size_t i = 0; ok && i < index->partials.count; i++) {
		const struct indexed_partial *partial = &index->partials.items[i];
		uint64_t start = max_u64(end, segment_log_start(fs, segment_of(fs, partial->addr)));

		ok = add_hole(
		    index, (struct log_hole){start, partial->addr, partial->serial - 1}, err);
		end = partial->end;
	}
	for (size_t i = 0; ok && i < index->by_serial.count; i++) {
		const struct indexed_partial *partial = index->by_serial.items[i];

		if (log_breaks_after(index, fs, i))
			ok = add_holes_after(index, fs, partial,
			    index->by_serial.items[i + 1]->serial - partial->serial - 1, err);
		else if (i + 1 == index->by_serial.count && partial->serial < fs->sb.serial)
			ok = add_holes_after(
			    index, fs, partial, fs->sb.serial - partial->serial, err);
	}
	drop_repeats(index);
	return ok;
}

bool
log_holds_file(const struct log_index *index, struct lfs *fs, const struct inode *inode)
{
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	block_cursor_all(&cursor, &fs->vol, inode);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		const struct indexed_partial *partial = partial_at(index, block.addr);

		if (partial != NULL ? !partial_lists_block(index, fs, partial, inode, &block)
				    : hole_at(index, block.addr) == NULL)
			return false;
	}
	return event == BLOCK_END;
}

struct sieve {
	const struct log_index *index;
	struct lfs *fs;
	logged_inode_visitor *visit;
	void *context;
};

static bool
sift(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	const struct sieve *sieve = context;
	struct inode again;

	/* Another sector of its block may be unreadable. */
	return !inode_read_at(sieve->fs, addr, inode->inumber, &again, err) ||
	    inode->ctime > sieve->fs->sb.tstamp ||
	    !log_holds_file(sieve->index, sieve->fs, inode) ||
	    sieve->visit(sieve->context, inode, addr, err);
}

bool
log_loose_inodes(const struct log_index *index, struct lfs *fs, logged_inode_visitor *visit,
    void *context, struct fsimg_error *err)
{
	struct sieve sieve = {index, fs, visit, context};

	for (size_t i = 0; i < index->holes.count; i++) {
		const struct log_hole *hole = &index->holes.items[i];

		if (hole->after_serial < fs->sb.serial && !hole_inodes(fs, hole, sift, &sieve, err))
			return false;
	}
	return true;
}

/* The end of a hole may never have been written over, so the time must agree with the place. */
bool
loose_copy_is_newer(const struct log_index *index, struct lfs *fs, const struct inode *inode,
    uint64_t addr, uint64_t other)
{
	struct fsimg_error ignored;
	struct inode known;

	return !inode_read_at(fs, other, inode->inumber, &known, &ignored) ||
	    (logged_after(index, addr, other) && inode->gen >= known.gen &&
		inode->ctime >= known.ctime);
}
