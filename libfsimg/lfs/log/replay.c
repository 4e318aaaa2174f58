/*
 * The committed partials are first gathered, in order, into the last word on each file, and then
 * applied. Pointers in logged inodes are ignored, since indirect blocks need not reach the log
 * between checkpoints: each file's map is the checkpoint's, plus the blocks that summaries list.
 */
#include "lfs/log/replay.h"

#include "lfs/log/cursor.h"
#include "lfs/write/ifile.h"
#include "ufs/blockmap.h"
#include "ufs/change.h"

/* The inode map grows a block at a time as files are made, and not all of those are logged. */
#define INODE_LEEWAY (UINT64_C(1) << 20)

/* What the log says of one generation of one inode. */
struct logged_file {
	struct inode inode;
	uint64_t inode_addr; /* 0 until its inode is met */
	uint64_t least_size; /* the checkpoint's blocks past this were cut off */
	uint64_t end_lbn;    /* none of `blocks` is at or past this */
	struct map blocks;   /* lbn -> index in `placed` */
};

struct replay {
	struct lfs *fs;
	struct log_cursor cursor;
	struct map by_generation; /* inode number and generation -> struct logged_file */
	VECTOR(struct logged_file *) files;
	VECTOR(struct block) placed;
};

/*
 * Directory operations are whole only without SS_CONT. And fsync always ends with an inode block,
 * while a partial of data alone can be torn and still pass its weak checksum.
 */
static bool
is_commit_point(const struct partial *partial)
{
	return (partial->summary.flags & SS_CONT) == 0 && partial->inode_block_count > 0;
}

bool
lfs_find_tail(struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err)
{
	struct log_cursor cursor;

	*tail = (struct log_tail){.last_serial = fs->sb.serial};
	if (fs->how.layout == LFS_V1) {
		error_set(&tail->why, FSIMG_NOT_FOUND, "version 1 has no roll-forward");
		return true;
	}
	if (!log_cursor_open(&cursor, fs, err))
		return false;
	log_seek_chain(&cursor, fs->sb.offset, fs->sb.serial);
	while (log_next(&cursor)) {
		tail->last_serial = cursor.last_serial;
		if (cursor.last_serial > to_serial)
			continue;
		if (!log_verify(&cursor))
			break;
		tail->partials++;
		if (is_commit_point(&cursor.partial))
			tail->committed = tail->partials;
	}
	tail->why = cursor.why;
	if (tail->last_serial > to_serial)
		error_set(&tail->why, FSIMG_NOT_FOUND, "it was asked to stop at serial %" PRIu64,
		    to_serial);
	log_cursor_close(&cursor);
	return true;
}

static struct logged_file *
logged_file(struct replay *replay, uint64_t ino, uint64_t gen, struct fsimg_error *err)
{
	if (ino >=
	    min_u64(replay->fs->vol.inode_limit + replay->files.count + INODE_LEEWAY, UINT32_MAX)) {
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
gather_inodes(struct replay *replay, uint64_t addr, struct fsimg_error *err)
{
	struct lfs *fs = replay->fs;
	uint8_t block[MAX_BLOCK_BYTES];

	if (!device_read(
		fs->vol.dev, block, fs->inode_block_bytes, addr_offset(&fs->vol, addr), err))
		return false;
	for (uint64_t slot = 0; slot < fs->inodes_per_block; slot++) {
		uint64_t ino = inode_slot_number(fs, block, slot);
		struct logged_file *file;
		struct inode inode;

		if (ino < FSIMG_ROOT_INO)
			continue;
		if (!inode_block_find(fs, block, addr, ino, &inode, err) ||
		    (file = logged_file(replay, ino, inode.gen, err)) == NULL)
			return false;
		file->inode = inode;
		file->inode_addr = addr;
		file->least_size = min_u64(file->least_size, inode.size);
		cut_logged_blocks(file, div_up(inode.size, fs->vol.block_bytes));
	}
	return true;
}

static bool
gather_block(struct replay *replay, const struct logged_block *logged, struct fsimg_error *err)
{
	if (logged->ino < FSIMG_ROOT_INO || logged->block.lbn < 0)
		return true;

	struct logged_file *file = logged_file(replay, logged->ino, logged->version, err);
	struct map_entry *entry =
	    file == NULL ? NULL : map_add(&file->blocks, (uint64_t)logged->block.lbn, err);

	if (entry == NULL)
		return false;
	entry->number = replay->placed.count;
	file->end_lbn = max_u64(file->end_lbn, entry->key + 1);
	return vector_push(&replay->placed, logged->block, err);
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
gather_partial(struct replay *replay, struct fsimg_error *err)
{
	const struct partial *partial = &replay->cursor.partial;
	bool ok = log_next(&replay->cursor);

	if (!ok)
		*err = replay->cursor.why;
	for (size_t i = 0; ok && i < partial->inode_block_count; i++)
		ok = gather_inodes(replay, partial->inode_blocks[i], err);
	for (size_t i = 0; ok && i < partial->block_count; i++)
		ok = gather_block(replay, &partial->blocks[i], err);
	return ok && keep_segment(replay->fs, partial, err);
}

/* Points the file at a block in the log, or at a copy if the file's size gives it another length.
 */
static bool
adopt_block(
    struct volume *vol, struct inode *inode, const struct block *logged, struct fsimg_error *err)
{
	uint64_t size_bytes = block_size_at(vol, inode, logged->lbn);

	if (block_is_past_end(vol, inode, logged->lbn))
		return true;
	if (!stage_free_block(vol, inode, logged->lbn, err))
		return false;
	if (size_bytes == logged->size_bytes)
		return stage_pointer(vol, inode, logged->lbn, logged->addr, err);

	uint8_t *copy = stage_block(vol, inode, logged->lbn, false, err);

	return copy != NULL &&
	    device_read(vol->dev, copy, min_u64(size_bytes, logged->size_bytes),
		addr_offset(vol, logged->addr), err);
}

static uint64_t
count_blocks(struct volume *vol, const struct inode *inode)
{
	struct block_cursor cursor;
	enum block_event event;
	struct block block;
	uint64_t bytes = 0;

	block_cursor_all(&cursor, vol, inode);
	while ((event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event == BLOCK_FOUND &&
		    (block.addr != ADDR_UNWRITTEN ||
			staged_data(vol, inode->inumber, block.lbn) != NULL))
			bytes += block.size_bytes;
	}
	return bytes / vol->count_bytes;
}

/* Stages the logged inode, with the size and the blocks that the checkpoint has for it, if any. */
static struct inode *
stage_over_checkpoint(
    struct volume *vol, const struct logged_file *file, bool existed, struct fsimg_error *err)
{
	struct inode inode = file->inode, old = {0};

	if (inode_has_blocks(vol, &inode)) {
		if (existed && !inode_read(vol, inode.inumber, &old, err))
			return NULL;
		if (!inode_has_blocks(vol, &old))
			old = (struct inode){0};
		inode.size = old.size;
		memcpy(inode.db, old.db, sizeof(inode.db));
		memcpy(inode.ib, old.ib, sizeof(inode.ib));
	}
	stage_forget(vol, inode.inumber);
	return stage_inode_as(vol, &inode, err);
}

static bool
rebuild_file(
    struct replay *replay, const struct logged_file *file, bool existed, struct fsimg_error *err)
{
	struct volume *vol = &replay->fs->vol;
	struct inode *inode = stage_over_checkpoint(vol, file, existed, err);
	const struct map_entry *entry;

	if (inode == NULL || !inode_has_blocks(vol, &file->inode))
		return inode != NULL;
	if (file->inode.size > max_file_bytes(vol))
		return fail(err, FSIMG_DAMAGED,
		    "the log gives inode %" PRIu64 " an impossible size", inode->inumber);

	/* While its size is short, a symlink would pass for an inline one. */
	inode->mode = inode_mode(FSIMG_REGULAR, 0);
	if (!content_set_size(vol, inode, min_u64(inode->size, file->least_size), err) ||
	    !content_set_size(vol, inode, file->inode.size, err))
		return false;
	inode->mode = file->inode.mode;
	for (size_t at = 0; (entry = map_next(&file->blocks, &at)) != NULL;) {
		if (!adopt_block(vol, inode, &replay->placed.items[entry->number], err))
			return false;
	}
	inode->blocks = count_blocks(vol, inode);
	return true;
}

static bool
apply_file(struct replay *replay, const struct logged_file *file, struct fsimg_error *err)
{
	struct lfs *fs = replay->fs;
	const struct inode *inode = &file->inode;
	struct ifile_entry entry;

	if (file->inode_addr == 0)
		return true;
	if (!ifile_reach(fs, inode->inumber, err) ||
	    !ifile_entry_get(fs, inode->inumber, &entry, err))
		return false;
	if (inode->gen < entry.version)
		return true;
	if (inode->nlink == 0 || inode->mode == 0) {
		stage_forget(&fs->vol, inode->inumber);
		entry = entry_freed(inode->gen);
	} else if (rebuild_file(replay, file,
		       inode->gen == entry.version && !ifile_entry_is_free(&entry), err)) {
		entry = entry_in_use(inode, file->inode_addr);
	} else {
		return false;
	}
	return ifile_entry_put(fs, inode->inumber, &entry, err);
}

/* Even at a commit point, a directory may name an inode that never reached the log. */
static bool
drop_dangling_names(struct volume *vol, struct inode *directory, struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	enum dir_event event;
	struct inode child;

	dir_cursor_open(&cursor, vol, directory);
	while ((event = dir_next(&cursor, &entry)) != DIR_END) {
		if (event != DIR_ENTRY || !dir_entry_is_child(&entry) ||
		    inode_read(vol, entry.ino, &child, err) || err->code != FSIMG_NOT_FOUND)
			continue;
		if (!dir_remove(vol, directory, entry.offset, err))
			return false;
		if (entry.type == FSIMG_DIRECTORY && directory->nlink > 2)
			directory->nlink--;
	}
	return true;
}

static bool
apply_all(struct replay *replay, struct fsimg_error *err)
{
	struct volume *vol = &replay->fs->vol;

	for (size_t i = 0; i < replay->files.count; i++) {
		if (!apply_file(replay, replay->files.items[i], err))
			return false;
	}
	for (size_t i = 0; i < replay->files.count; i++) {
		const struct logged_file *file = replay->files.items[i];
		struct inode *inode =
		    file->blocks.count == 0 ? NULL : staged_inode(vol, file->inode.inumber);

		if (inode != NULL && inode_is_directory(inode) &&
		    !drop_dangling_names(vol, inode, err))
			return false;
	}
	return true;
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

bool
lfs_replay(struct lfs *fs, uint64_t to_serial, struct log_tail *tail, struct fsimg_error *err)
{
	struct replay replay = {.fs = fs};
	bool ok = lfs_find_tail(fs, to_serial, tail, err);

	if (!ok || tail->committed == 0)
		return ok;
	if (!log_cursor_open(&replay.cursor, fs, err))
		return false;
	log_seek_chain(&replay.cursor, fs->sb.offset, fs->sb.serial);
	for (uint64_t done = 0; ok && done < tail->committed; done++)
		ok = gather_partial(&replay, err);
	ok = ok && apply_all(&replay, err);
	if (ok)
		move_head(fs, &replay.cursor);
	for (size_t i = 0; i < replay.files.count; i++) {
		map_free(&replay.files.items[i]->blocks);
		free(replay.files.items[i]);
	}
	free(replay.files.items);
	free(replay.placed.items);
	map_free(&replay.by_generation);
	log_cursor_close(&replay.cursor);
	return ok || fail_within(err, "replaying the log");
}
