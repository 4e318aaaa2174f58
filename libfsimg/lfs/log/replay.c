/*
 * The committed partials are first gathered, in order, into the last word on each file, and then
 * applied. Pointers in logged inodes are ignored, since indirect blocks need not reach the log
 * between checkpoints: each file's map is the checkpoint's, plus the blocks that summaries list.
 */
#include "lfs/log/replay.h"

#include "lfs/log/logged_files.h"
#include "lfs/write/ifile.h"

static struct logged_file *
logged_file(struct replay *replay, uint64_t ino, uint64_t gen, struct fsimg_error *err)
{
	if (!number_is_possible(replay->fs, ino)) {
		error_set(err, FSIMG_DAMAGED, "the log names the impossible inode %" PRIu64, ino);
		return NULL;
	}

	struct map_entry *entry = map_add(&replay->by_generation, ino << 32 | gen, err);

	if (entry == NULL || entry->pointer != NULL)
		return entry == NULL ? NULL : entry->pointer;

	struct logged_file *file = allocate(1, sizeof(*file), err);

	if (file == NULL || !vector_push(&replay->files, file, err)) {
		free(file);
		return NULL;
	}
	file->ino = ino;
	file->least_size = UINT64_MAX;
	return entry->pointer = file;
}

static void
cut_logged_blocks(struct logged_file *file, uint64_t end_lbn)
{
	const struct map_entry *entry;

	for (size_t at = 0;
	     file->end_lbn > end_lbn && (entry = map_next(&file->blocks, &at)) != NULL;) {
		if (entry->key >= end_lbn) {
			map_remove(&file->blocks, entry->key);
			at--; /* another entry may have moved into its place */
		}
	}
	file->end_lbn = min_u64(file->end_lbn, end_lbn);
}

static bool
gather_inode(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct replay *replay = context;

	if (inode->inumber < FSIMG_ROOT_INO ||
	    (replay->doubts != NULL && !inode_is_possible(replay->fs, inode)))
		return true;

	struct logged_file *file = logged_file(replay, inode->inumber, inode->gen, err);
	struct map_entry *last =
	    file == NULL ? NULL : map_add(&replay->by_number, inode->inumber, err);

	if (last == NULL)
		return false;
	last->pointer = file;
	file->inode = *inode;
	file->inode_addr = addr;
	file->inode_serial = replay->walk.cursor.last_serial;
	file->least_size = min_u64(file->least_size, inode->size);
	cut_logged_blocks(file, div_up(inode->size, replay->fs->vol.block_bytes));
	return true;
}

/* Only its time tells an inode that was written in a hole from one that has long lain there. */
static bool
gather_loose_inode(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct replay *replay = context;
	const struct logged_file *last = map_pointer(&replay->by_number, inode->inumber);

	return inode->ctime < (last != NULL ? last->inode.ctime : replay->fs->sb.tstamp) ||
	    inode->ctime > replay->walk.time || (last != NULL && inode->gen < last->inode.gen) ||
	    gather_inode(replay, inode, addr, err);
}

static bool
gather_block(struct replay *replay, const struct logged_block *logged, struct fsimg_error *err)
{
	if (logged->ino < FSIMG_ROOT_INO || logged->block.lbn < 0 ||
	    (replay->doubts != NULL && !number_is_possible(replay->fs, logged->ino)))
		return true;

	struct logged_file *file = logged_file(replay, logged->ino, logged->version, err);
	struct map_entry *entry =
	    file == NULL ? NULL : map_add(&file->blocks, (uint64_t)logged->block.lbn, err);

	if (entry == NULL)
		return false;
	entry->number = replay->placed.count;
	file->end_lbn = max_u64(file->end_lbn, entry->key + 1);
	file->data_serial = replay->walk.cursor.last_serial;
	return vector_push(
	    &replay->placed, ((struct placed_block){logged->block, file->data_serial}), err);
}

/* The tail lies in segments that the checkpoint calls clean. */
static bool
keep_segment(struct lfs *fs, const struct partial *partial, struct fsimg_error *err)
{
	uint64_t segment = segment_of(fs, partial->addr);
	struct seguse use;

	/* A reader does not need the segment table, and lfs_begin_changes will refuse it. */
	if (!seguse_get(fs, segment, &use, err))
		return fsimg_is_loss(err);
	use.flags |= SEGUSE_DIRTY | SEGUSE_ACTIVE;
	use.lastmod = partial->summary.create;
	return seguse_put(fs, segment, &use, err);
}

static bool
gather_damage(struct replay *replay, struct fsimg_error *err)
{
	struct tail_walk *walk = &replay->walk;
	uint64_t ifile_addr;

	if (walk->hole_count > 0)
		replay->hole_serial = walk->cursor.last_serial;
	if (walk->hole_count > 0 || !tail_walk_verify(walk, &ifile_addr))
		replay->wound_serial = walk->cursor.last_serial;
	for (size_t i = 0; i < walk->hole_count; i++) {
		if (!vector_push(&replay->holes, walk->holes[i], err) ||
		    !hole_inodes(replay->fs, &walk->holes[i], gather_loose_inode, replay, err))
			return false;
	}
	return true;
}

static bool
gather_partial(struct replay *replay, struct fsimg_error *err)
{
	const struct partial *partial = &replay->walk.cursor.partial;
	bool ok = tail_walk_next(&replay->walk);

	if (!ok)
		*err = replay->walk.why;
	ok = ok && (!replay->is_damaged || gather_damage(replay, err));
	for (size_t i = 0; ok && i < partial->inode_block_count; i++)
		ok = inode_block_visit(
		    replay->fs, partial->inode_blocks[i], gather_inode, replay, err);
	for (size_t i = 0; ok && i < partial->block_count; i++)
		ok = gather_block(replay, &partial->blocks[i], err);
	return ok && keep_segment(replay->fs, partial, err);
}

static void
move_head(struct lfs *fs, const struct log_cursor *cursor)
{
	fs->sb.offset = cursor->next_addr;
	fs->sb.nextseg = cursor->partial.summary.next;
	fs->sb.serial = cursor->last_serial;
	fs->sb.tstamp = cursor->partial.summary.create;
	fs->vol.replayed = true;
}

static bool
replay_up_to(struct replay *replay, uint64_t serial, struct fsimg_error *err)
{
	struct log_cursor *cursor = &replay->walk.cursor;
	bool ok = true;

	if (serial == replay->fs->sb.serial)
		return true;
	if (!tail_walk_open(&replay->walk, replay->fs, err))
		return false;
	while (ok && cursor->last_serial < serial)
		ok = gather_partial(replay, err);
	ok = ok && replay_apply(replay, err);
	if (ok)
		move_head(replay->fs, cursor);
	for (size_t i = 0; i < replay->files.count; i++) {
		map_free(&replay->files.items[i]->blocks);
		free(replay->files.items[i]);
	}
	free(replay->files.items);
	free(replay->placed.items);
	free(replay->holes.items);
	map_free(&replay->by_generation);
	map_free(&replay->by_number);
	log_cursor_close(cursor);
	return ok || fail_within(err, "replaying the log");
}

bool
lfs_replay(struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err)
{
	return lfs_find_tail(fs, to_serial, tail, err) &&
	    replay_up_to(&(struct replay){.fs = fs}, fs->sb.serial + tail->committed, err);
}

bool
lfs_replay_warily(struct lfs *fs, const struct log_tail *tail, bool is_damaged,
    struct replay_doubts *doubts, struct fsimg_error *err)
{
	struct replay replay = {
	    .fs = fs, .doubts = doubts, .is_damaged = is_damaged || tail->has_gap};

	return replay_up_to(&replay, tail->final_serial, err);
}
