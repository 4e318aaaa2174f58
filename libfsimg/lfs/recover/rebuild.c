#include "lfs/recover/rebuild.h"

#include "lfs/log/head.h"
#include "lfs/log/replay.h"
#include "lfs/super.h"
#include "lfs/write/ifile.h"
#include "recover/in_memory.h"
#include "recover/reachable.h"
#include "ufs/content.h"
#include "ufs/path.h"
#include "ufs/stage.h"
#include "ufs/walk.h"

void
lfs_rebuild_free(struct lfs *fs)
{
	struct lfs_rebuild *rebuild = fs->rebuild;

	if (rebuild == NULL)
		return;
	log_index_free(&rebuild->index);
	bitmap_free(&rebuild->settled);
	bitmap_free(&rebuild->outgrown);
	bitmap_free(&rebuild->invented);
	bitmap_free(&rebuild->replayed.patched);
	bitmap_free(&rebuild->replayed.outgrown);
	map_free(&rebuild->fuller);
	free(rebuild);
	fs->rebuild = NULL;
	fs->vol.vouch = NULL;
}

static bool
is_taken_by_another(const struct lfs *fs, const struct inode *owner, const struct block *block)
{
	const struct log_index *index = &fs->rebuild->index;
	const struct indexed_partial *partial = partial_at(index, block->addr);

	return partial != NULL && !bitmap_test(&fs->rebuild->settled, owner->inumber) &&
	    !partial_lists_block(index, fs, partial, owner, block);
}

static bool
reads_as_zeros(struct volume *vol, const struct block *block)
{
	uint8_t data[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;

	return device_read(vol->uncached, data, block->size_bytes, addr_offset(vol, block->addr),
		   &ignored) &&
	    all_zero(data, block->size_bytes);
}

/* A wrecked Ifile spoils the checksum of what was written with it, so that counts as right. */
static bool
is_proven(struct lfs *fs, struct indexed_partial *partial)
{
	struct fsimg_error ignored;

	return partial != NULL &&
	    ((partial->has_ifile_blocks && fs->rebuild->used_log) ||
		partial_is_sound(&fs->rebuild->index, fs, partial, &ignored));
}

/* Zeros are content only where a checksum says so. */
static bool
vouch(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct indexed_partial *partial = partial_at(&fs->rebuild->index, block->addr);

	if (is_taken_by_another(fs, owner, block))
		return fail(err, FSIMG_DAMAGED,
		    "this part of inode %" PRIu64 " has been overwritten", owner->inumber);
	return is_proven(fs, partial) || !reads_as_zeros(vol, block) ||
	    fail(err, FSIMG_DAMAGED, "this part of inode %" PRIu64 " seems to have been wiped",
		owner->inumber);
}

/* An inferred geometry lacks the backups' places, but the log shows where it stepped over them. */
static void
place_superblocks(struct lfs *fs)
{
	const struct log_index *index = &fs->rebuild->index;
	uint64_t last_segment = 0;
	size_t found = 1;

	for (size_t i = 0; i < index->partials.count && found < LFS_SUPERBLOCKS; i++) {
		uint64_t addr = index->partials.items[i].addr, segment = segment_of(fs, addr);

		if (segment != last_segment && addr == segment_start(fs, segment) + fs->pad_addrs)
			fs->sb.sboffs[found++] = segment_start(fs, segment);
		last_segment = segment;
	}
}

/* The log never reuses the place of a block that is still alive. */
static bool
has_overwritten_block(struct lfs *fs, const struct inode *inode)
{
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	block_cursor_all(&cursor, &fs->vol, inode);
	while ((event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event == BLOCK_FOUND && is_taken_by_another(fs, inode, &block))
			return true;
	}
	return false;
}

static bool
is_in_doubt(const struct lfs_rebuild *rebuild, uint64_t ino)
{
	return bitmap_test(&rebuild->outgrown, ino) || bitmap_test(&rebuild->invented, ino) ||
	    bitmap_test(&rebuild->replayed.patched, ino);
}

/* Whether no name can have been lost. */
static bool
tree_is_whole(const struct lfs_rebuild *rebuild, const struct reach *reach)
{
	for (uint64_t ino = 0; ino < reach->reached.size; ino++) {
		if (bitmap_test(&reach->reached, ino) && bitmap_test(&reach->directories, ino) &&
		    is_in_doubt(rebuild, ino))
			return false;
	}
	return !reach->met_damage && rebuild->break_serial == 0;
}

/* Deleting a file need not leave a mark in the log, so its last copy may still count links. */
static bool
drop_deleted(struct lfs *fs, bool keep_deleted, struct fsimg_error *err)
{
	struct lfs_rebuild *rebuild = fs->rebuild;
	struct reach reach;
	bool ok = reach_open(&reach, &fs->vol, err);
	bool all_are_deleted = ok && tree_is_whole(rebuild, &reach);

	for (uint64_t ino = 0;
	     ok && !keep_deleted && (ino = next_unreached(&reach, ino + 1)) != 0;) {
		struct inode inode;

		if (bitmap_test(&rebuild->settled, ino) ||
		    !inode_read(&fs->vol, ino, &inode, err) ||
		    !(all_are_deleted || has_overwritten_block(fs, &inode)))
			continue;

		struct ifile_entry entry = entry_freed(inode.gen);

		stage_forget(&fs->vol, ino);
		rebuild->deleted_files++;
		ok = ifile_entry_put(fs, ino, &entry, err);
	}
	reach_close(&reach);
	return ok;
}

/*
 * A checkpoint in the tail says exactly what the log before it came to, whatever is lost of that.
 */
static bool
take_later_checkpoint(struct lfs *fs, struct fsimg_error *err)
{
	struct log_tail tail;

	if (fs->vol.outdated)
		return true;
	if (!lfs_find_tail(fs, WHOLE_LOG, &tail, err))
		return false;
	if (tail.checkpoint_addr == 0 || !ifile_open(fs, tail.ifile_addr, err))
		return true;
	fs->sb.idaddr = tail.ifile_addr;
	fs->vol.replayed = true;
	return head_move_past(fs, tail.checkpoint_addr, err);
}

/* What cannot be read is no torn write, so the files that the log goes on to list lose by it. */
static bool
doubt_unread_end(struct lfs *fs, const struct log_tail *tail, struct fsimg_error *err)
{
	const struct log_index *index = &fs->rebuild->index;
	size_t end = partials_up_to(index, tail->last_serial);

	for (size_t i = partials_up_to(index, tail->final_serial); i < end; i++) {
		const struct indexed_partial *partial = index->by_serial.items[i];

		for (size_t n = 0; n < partial->run_count; n++) {
			uint64_t ino = index->runs.items[partial->first_run + n].ino;

			if (ino >= FSIMG_ROOT_INO && ino < fs->vol.inode_limit &&
			    !mark_inode(&fs->rebuild->replayed.patched, ino, err))
				return false;
		}
	}
	return true;
}

static bool
stage_newest_state(struct lfs *fs, struct fsimg_error *err)
{
	struct lfs_rebuild *rebuild = fs->rebuild;
	struct log_tail tail;

	if (!rebuild_inode_map(fs, err) || !adopt_late_data(fs, NULL, err) ||
	    !refill_empty_files(fs, err) || !lfs_find_tail(fs, WHOLE_LOG, &tail, err))
		return false;
	if (tail.has_gap)
		rebuild->break_serial = max_u64(fs->sb.serial + tail.committed, 1);
	return lfs_replay_warily(
		   fs, &tail, rebuild->is_damaged || rebuild->used_log, &rebuild->replayed, err) &&
	    adopt_late_data(fs, &rebuild->replayed.outgrown, err) &&
	    (!tail.ends_unread || doubt_unread_end(fs, &tail, err));
}

static bool
rebuild(struct lfs *fs, bool keep_deleted, bool is_damaged, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	fs->rebuild = allocate(1, sizeof(*fs->rebuild), err);
	if (fs->rebuild == NULL)
		return false;
	fs->rebuild->is_damaged = is_damaged;

	/* Without a checkpoint to start from, it is likely the Ifile that spoils the checksums. */
	fs->rebuild->tail_serial = fs->vol.outdated && !fs->has_ifile ? UINT64_MAX : fs->sb.serial;
	if (!take_later_checkpoint(fs, err) || !log_index_build(&fs->rebuild->index, fs, true, err))
		return false;
	if (fs->sb.sboffs[1] == 0)
		place_superblocks(fs);
	fs->vol.vouch = vouch;
	if (!stage_newest_state(fs, err) ||
	    (fs->rebuild->used_log && !drop_deleted(fs, keep_deleted, err)))
		return false;
	if (fs->rebuild->break_serial == 0)
		return true;
	error_set(err, FSIMG_DAMAGED,
	    "part of the log, near serial %" PRIu64
	    "; what changed there may come back as it was before",
	    fs->rebuild->break_serial);
	return pass_loss(losses, (struct fsimg_loss){.path = "/"}, err);
}

struct doubts {
	struct lfs *fs;
	const struct fsimg_losses *losses;
	struct bitmap seen;
};

static const char *
doubt_words(const struct lfs_rebuild *rebuild, uint64_t ino)
{
	if (bitmap_test(&rebuild->invented, ino))
		return "its inode; the content is what the log lists, the size is rounded up, and "
		       "the "
		       "rest is made up";
	if (bitmap_test(&rebuild->outgrown, ino))
		return "the newest copy of its inode; the size, owner, mode and times may be out "
		       "of date";
	return "perhaps some of its last changes, which were in a damaged part of the log";
}

static bool
report_inode(const struct doubts *doubts, const struct walk_step *step, struct fsimg_error *err)
{
	uint64_t ino = step->inode->inumber;

	if (!is_in_doubt(doubts->fs->rebuild, ino))
		return true;
	error_set(err, FSIMG_DAMAGED, "%s", doubt_words(doubts->fs->rebuild, ino));
	return pass_loss(doubts->losses,
	    (struct fsimg_loss){.ino = ino, .path = step->path, .suspect = true}, err);
}

static bool
is_torn_in_tail(struct lfs *fs, struct indexed_partial *partial)
{
	struct fsimg_error ignored;

	return partial != NULL && partial->serial > fs->rebuild->tail_serial &&
	    !partial_is_sound(&fs->rebuild->index, fs, partial, &ignored);
}

/* Widens [*start, *end) to hold the bytes of the span that lie in a damaged partial of the tail. */
static void
find_unproven(struct lfs *fs, const struct fsimg_span *span, uint64_t *start, uint64_t *end)
{

	for (uint64_t done = 0, step; done < span->length; done += step) {
		uint64_t addr = (span->disk_offset + done) / fs->vol.addr_bytes;
		struct indexed_partial *partial = partial_at(&fs->rebuild->index, addr);

		step = min_u64(span->length - done,
		    (partial == NULL ? 1 : partial->end - addr) * fs->vol.addr_bytes);
		if (is_torn_in_tail(fs, partial)) {
			*start = min_u64(*start, span->offset + done);
			*end = span->offset + done + step;
		}
	}
}

static bool
report_data(struct doubts *doubts, const struct walk_step *step, struct fsimg_error *err)
{
	const struct inode *inode = step->inode;
	uint64_t start = UINT64_MAX, end = 0;
	struct fsimg_span span;

	if (inode_type(inode) != FSIMG_REGULAR || bitmap_test(&doubts->seen, inode->inumber))
		return true;
	for (uint64_t offset = 0; offset < inode->size; offset += span.length) {
		content_span(&doubts->fs->vol, inode, offset, inode->size, &span, err);
		if (span.disk_offset != 0)
			find_unproven(doubts->fs, &span, &start, &end);
	}
	if (end == 0)
		return true;
	error_set(err, FSIMG_DAMAGED,
	    "perhaps some of bytes %" PRIu64 "-%" PRIu64
	    ", which are kept as found: their checksum is wrong",
	    start, end - 1);
	return pass_loss(doubts->losses,
	    (struct fsimg_loss){.ino = inode->inumber, .path = step->path, .suspect = true}, err);
}

static bool
report_file(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct doubts *doubts = context;

	return report_inode(doubts, step, err) && report_data(doubts, step, err) &&
	    mark_inode(&doubts->seen, step->inode->inumber, err);
}

/* These have no path until the tree has been put right. */
static bool
report_unreached(struct doubts *doubts, struct fsimg_error *err)
{
	struct volume *vol = &doubts->fs->vol;
	struct inode inode;

	for (uint64_t ino = FSIMG_ROOT_INO; ino < vol->inode_limit; ino++) {
		if (!bitmap_test(&doubts->seen, ino) && inode_read(vol, ino, &inode, err) &&
		    !report_file(doubts, &(struct walk_step){.inode = &inode}, err))
			return false;
	}
	return true;
}

/* Names the files whose inode is in doubt, or whose data lay in a damaged partial of the tail. */
static bool
report_doubts(struct lfs *fs, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct doubts doubts = {fs, losses, {0}};
	struct inode root;
	bool ok = path_resolve(&fs->vol, "/", false, &root, err)
	    ? walk_tree(&fs->vol, &root, "/", report_file, &doubts, &ignored_losses, err)
	    : fsimg_is_loss(err);

	ok = ok && (!fs->rebuild->is_damaged || report_unreached(&doubts, err));
	bitmap_free(&doubts.seen);
	return ok;
}

bool
lfs_rebuild_ifile(struct lfs *fs, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	bool ok = rebuild(fs, false, true, losses, err) && report_doubts(fs, losses, err);

	lfs_rebuild_free(fs);
	return ok;
}

/* The winner may be a backup, whose checkpoint is old, so the whole log is read. */
static void
take_outvoting_superblock(struct lfs *fs)
{
	struct lfs_super_copy winner;

	if (fs->vol.is_chosen || fs->origin.disk_offset == 0 ||
	    !lfs_super_is_outvoted(fs->vol.uncached, &fs->origin, &winner) ||
	    winner.how.layout == LFS_V1)
		return;
	fs->origin = winner;
	fs->sb = winner.sb;
	fs->how = winner.how;
	lfs_set_geometry(fs);
	fs->has_ifile = false;
	fs->vol.from_backup = fs->vol.outdated = true;
}

bool
lfs_salvage(
    struct lfs *fs, bool keep_deleted, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;

	if (fs->how.layout == LFS_V1) {
		if (!fs->has_ifile)
			return fail(err, FSIMG_UNSUPPORTED,
			    "the Ifile is lost, and version 1 of LFS does not number its log, so "
			    "it cannot be rebuilt");
		return repair_in_memory(vol, NULL, losses, err);
	}
	take_outvoting_superblock(fs);
	if (!rebuild(fs, keep_deleted, false, losses, err))
		return false;
	if (fs->rebuild->used_log)
		note(&vol->listener, "rebuilt the inode map from the log, up to serial %" PRIu64,
		    fs->sb.serial);
	if (fs->rebuild->deleted_files > 0)
		note_advising(&vol->listener, ADVICE(FSIMG_ADVISE_KEEP_DELETED),
		    "left out %" PRIu64 " files without a name that seem to have been deleted",
		    fs->rebuild->deleted_files);
	vol->now = fs->sb.tstamp;
	return repair_in_memory(vol, NULL, losses, err) && report_doubts(fs, losses, err);
}
