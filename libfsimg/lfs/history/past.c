#include "lfs/history/past.h"

#include "lfs/ifile.h"
#include "lfs/log/replay.h"

static struct lfs_past *
past_of(struct volume *vol)
{
	return (struct lfs_past *)vol;
}

static bool
is_in_use(struct lfs *fs, uint64_t segment)
{
	struct fsimg_error ignored;
	struct seguse use;

	return seguse_get(fs, segment, &use, &ignored) && (use.flags & SEGUSE_DIRTY) != 0;
}

bool
past_partial_holds(struct lfs_past *past, struct indexed_partial *partial, struct fsimg_error *err)
{
	if (partial->is_exposed)
		return fail(err, FSIMG_DAMAGED,
		    "it lies where the log was being written when the volume stopped");
	if (partial->verdict == DATA_UNTESTED && past->trusted != NULL &&
	    is_in_use(past->trusted, segment_of(&past->fs, partial->addr)))
		partial->verdict = DATA_SOUND;
	return partial_is_sound(past->index, &past->fs, partial, err);
}

/* `partial` covers the address in question, if any does; `listed` is whether it names it. */
static bool
still_there(
    struct lfs_past *past, struct indexed_partial *partial, bool listed, struct fsimg_error *err)
{
	if (partial == NULL)
		return fail(
		    err, FSIMG_DAMAGED, "its summary is gone, so it may have been overwritten");
	if (partial->serial > past->fs.sb.serial)
		return fail(
		    err, FSIMG_DAMAGED, "it was overwritten at serial %" PRIu64, partial->serial);
	if (!listed)
		return fail(err, FSIMG_DAMAGED, "the summary has something else in its place");
	return past_partial_holds(past, partial, err);
}

static bool
vouch(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	struct lfs_past *past = past_of(vol);
	struct indexed_partial *partial = partial_at(past->index, block->addr);

	return still_there(past, partial,
		   partial != NULL &&
		       partial_lists_block(past->index, &past->fs, partial, owner, block),
		   err) ||
	    fail_within(err, "block %" PRId64 " of inode %" PRIu64, block->lbn, owner->inumber);
}

static bool
vouch_for_inode_block(struct lfs_past *past, uint64_t ino, uint64_t addr, struct fsimg_error *err)
{
	struct indexed_partial *partial = partial_at(past->index, addr);

	return still_there(past, partial,
		   partial != NULL && partial_lists_inode_block(past->index, partial, addr), err) ||
	    fail_within(err, "inode %" PRIu64, ino);
}

static bool
past_read_inode(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err)
{
	struct lfs_past *past = past_of(vol);
	struct ifile_entry entry;

	if (!ifile_entry_get(&past->fs, ino, &entry, err))
		return false;
	if (ino < FSIMG_ROOT_INO || ifile_entry_is_free(&entry))
		return lfs_read_inode(vol, ino, inode, err);
	if (!vouch_for_inode_block(past, ino, entry.daddr, err) ||
	    !lfs_read_inode(vol, ino, inode, err))
		return false;
	return inode->gen == entry.version ||
	    fail(err, FSIMG_DAMAGED,
		"inode %" PRIu64 " is of another generation than the inode map says", ino);
}

static bool
past_scan_inodes(struct volume *vol, inode_visitor *visit, void *context, struct fsimg_error *err)
{
	for (uint64_t ino = IFILE_INO; ino < vol->inode_limit; ino++) {
		struct inode inode;
		bool found = past_read_inode(vol, ino, &inode, err);

		if (!found && err->code == FSIMG_NOT_FOUND)
			continue;
		if ((!found && !fsimg_is_loss(err)) ||
		    !visit(context, ino, found ? &inode : NULL, err))
			return false;
	}
	return true;
}

static void
past_describe(struct volume *vol, struct fsimg_info *info)
{
	past_of(vol)->plain_ops->describe(vol, info);
}

static void
past_release(struct volume *vol)
{
	log_index_free(&past_of(vol)->own_index);
}

/* The segments that the log has gone on to since the checkpoint, or was about to. */
static bool
list_segments_ahead(
    const struct log_index *index, const struct lfs *fs, struct map *ahead, struct fsimg_error *err)
{
	bool ok = map_add(ahead, segment_of(fs, fs->origin.sb.nextseg), err) != NULL;

	for (size_t i = partials_up_to(index, fs->origin.sb.serial);
	     ok && i < index->by_serial.count; i++)
		ok = map_add(ahead, index->by_serial.items[i]->next_segment, err) != NULL;
	return ok;
}

/* Blocks of a write that was cut short may have reached the disk without their summary. */
static bool
mark_exposed(struct log_index *index, struct lfs *fs, struct fsimg_error *err)
{
	const struct lfs_super *sb = &fs->origin.sb;
	size_t old = partials_up_to(index, sb->serial);
	struct map ahead = {0};

	if ((sb->pflags & LFS_PF_CLEAN) != 0 && old == index->by_serial.count)
		return true;

	bool ok = list_segments_ahead(index, fs, &ahead, err);

	for (size_t i = 0; ok && i < old; i++) {
		struct indexed_partial *partial = index->by_serial.items[i];
		uint64_t segment = segment_of(fs, partial->addr);

		if (segment == segment_of(fs, sb->offset))
			partial->is_exposed = partial->end > sb->offset;
		else
			partial->is_exposed =
			    map_find(&ahead, segment) != NULL && !is_in_use(fs, segment);
	}
	map_free(&ahead);
	return ok;
}

struct lfs_past *
past_open(struct volume *present, struct lfs_past *sibling, struct fsimg_error *err)
{
	static const struct volume_ops ops = {.read_inode = past_read_inode,
	    .scan_inodes = past_scan_inodes,
	    .describe = past_describe,
	    .close = past_release};

	struct lfs *fs = lfs_of(present);
	struct lfs_past *past =
	    volume_new(sizeof(*past), &ops, present->uncached, &present->listener, err);

	if (past == NULL)
		return NULL;
	past->fs.origin = fs->origin;
	past->fs.sb = fs->sb;
	past->fs.how = fs->how;
	lfs_set_geometry(&past->fs);
	past->fs.vol.vouch = vouch;
	past->fs.vol.from_backup = present->from_backup;
	if (present->ops == &ops)
		sibling = past_of(present);
	past->plain_ops = sibling != NULL ? sibling->plain_ops : present->ops;
	past->index = sibling != NULL ? sibling->index : &past->own_index;
	if (sibling != NULL ||
	    (log_index_build(past->index, fs, false, err) && mark_exposed(past->index, fs, err)))
		return past;
	past_close(past);
	return NULL;
}

void
past_close(struct lfs_past *past)
{
	if (past != NULL)
		volume_close(&past->fs.vol);
}

/* A log that was abandoned after a crash has serials that were then given out again. */
uint64_t
past_checkpoint_addr(struct lfs_past *past, size_t position)
{
	const struct indexed_partial *partial = past->index->by_serial.items[position];

	if (partials_up_to(past->index, partial->serial) != position + 1)
		return 0;
	return partial_checkpoint(past->index, &past->fs, partial);
}

uint64_t
past_entries_lbn(const struct lfs *fs, const struct cleaner_info *counts)
{
	uint64_t segments = counts->clean + counts->dirty;

	if (segments == 0 || segments == fs->segment_count)
		return fs->sb.cleansz + fs->sb.segtabsz;
	return fs->sb.cleansz + div_up(segments, fs->seguses_per_block);
}

/* The figures are believed only if they lead to the root. */
static bool
open_ifile_as_it_was(struct lfs *fs, struct fsimg_error *err)
{
	uint64_t present_lbn = fs->sb.cleansz + fs->sb.segtabsz;
	struct cleaner_info counts;
	struct inode root;

	fs->entries_lbn = fs->sb.cleansz;
	if (ifile_open(fs, fs->sb.idaddr, err) && cleaner_info_get(fs, &counts, err)) {
		fs->entries_lbn = past_entries_lbn(fs, &counts);
		if (fs->entries_lbn != present_lbn && ifile_open(fs, fs->sb.idaddr, err) &&
		    lfs_read_inode(&fs->vol, FSIMG_ROOT_INO, &root, err))
			return true;
	} else if (!fsimg_is_loss(err)) {
		return false;
	}
	fs->has_ifile = false;
	fs->entries_lbn = present_lbn;
	return ifile_open(fs, fs->sb.idaddr, err);
}

bool
past_enter(struct lfs_past *past, size_t position, struct fsimg_error *err)
{
	const struct indexed_partial *partial = past->index->by_serial.items[position];
	struct lfs *fs = &past->fs;
	struct cleaner_info counts;

	fs->has_ifile = false;
	fs->sb.serial = partial->serial;
	fs->sb.tstamp = partial->time;
	fs->sb.idaddr = past_checkpoint_addr(past, position);
	if (!vouch_for_inode_block(past, IFILE_INO, fs->sb.idaddr, err) ||
	    !open_ifile_as_it_was(fs, err))
		return fail_within(err, "checkpoint %" PRIu64, partial->serial);
	if (!cleaner_info_get(fs, &counts, err))
		return fsimg_is_loss(err);
	fs->sb.nclean = counts.clean;
	fs->sb.bfree = counts.bfree;
	fs->sb.avail = counts.avail;
	return true;
}

/* How many of `by_serial` had been written in the state that the options ask for. */
static size_t
partials_written(const struct log_index *index, const struct fsimg_open_options *options)
{
	size_t count = index->by_serial.count;

	if (options->state == FSIMG_AT_SERIAL)
		return partials_up_to(index, options->serial);
	while (count > 0 && index->by_serial.items[count - 1]->time > options->time)
		count--;
	return count;
}

/* Each change of ours skips one serial, and goes on where the log had stopped. */
static bool
is_next(const struct lfs *fs, const struct indexed_partial *a, const struct indexed_partial *b)
{
	uint64_t step = b->serial - a->serial, segment = segment_of(fs, b->addr);

	return step <= 1 || (step == 2 && (b->addr == a->end || segment == a->next_segment));
}

/* Whether a partial is gone that lay between the one at `position` and the state asked for. */
static bool
has_gap_after(
    const struct lfs_past *past, size_t position, const struct fsimg_open_options *options)
{
	const struct log_index *index = past->index;

	for (size_t written = partials_written(index, options); position < written; position++) {
		const struct indexed_partial *partial = index->by_serial.items[position];

		if (options->state == FSIMG_AT_SERIAL && partial->serial == options->serial)
			break;
		if (position + 1 == index->by_serial.count ||
		    !is_next(&past->fs, partial, index->by_serial.items[position + 1]))
			return true;
	}
	return false;
}

static bool
enter_newest(
    struct lfs_past *past, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	size_t written = partials_written(past->index, options);

	while (written > 0 && past_checkpoint_addr(past, written - 1) == 0)
		written--;
	if (written == 0)
		return fail_advising(err, FSIMG_NOT_FOUND, FSIMG_ADVISE_LIST_CHECKPOINTS,
		    "the log holds no checkpoint that old");

	uint64_t serial = past->index->by_serial.items[written - 1]->serial;

	past->fs.vol.is_stand_in = has_gap_after(past, written - 1, options);
	if (options->state == FSIMG_AT_TIME)
		note(&options->listener,
		    "reading checkpoint %" PRIu64 ", the newest that is left from before that time",
		    serial);
	else if (serial != options->serial)
		note(&options->listener,
		    "the log has no checkpoint with serial %" PRIu64 "; reading %" PRIu64
		    ", the newest before it",
		    options->serial, serial);
	return past_enter(past, written - 1, err);
}

static bool
go_forward(struct lfs *fs, uint64_t serial, bool was_asked, struct fsimg_error *err)
{
	if (serial > fs->sb.serial && !lfs_replay_for_reading(fs, serial, err))
		return false;
	fs->vol.is_stand_in = was_asked && fs->sb.serial != serial;
	if (fs->vol.is_stand_in)
		note(&fs->vol.listener,
		    "the log has no complete state with serial %" PRIu64 "; reading %" PRIu64
		    ", the newest before it",
		    serial, fs->sb.serial);
	return true;
}

bool
lfs_go_back(struct volume **vol, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(*vol);

	if (options->state == FSIMG_AT_SERIAL && fs->how.layout != LFS_V1 &&
	    options->serial >= fs->sb.serial)
		return go_forward(fs, options->serial, true, err);

	struct lfs_past *past = past_open(*vol, NULL, err);

	if (past == NULL)
		return false;

	size_t written = partials_written(past->index, options);
	uint64_t serial = written == 0 ? 0 : past->index->by_serial.items[written - 1]->serial;

	if (written > 0 && serial >= fs->sb.serial) {
		past_close(past);
		return go_forward(fs, serial, false, err);
	}
	volume_close(*vol);
	*vol = &past->fs.vol;
	return enter_newest(past, options, err);
}
