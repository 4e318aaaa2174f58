#include "lfs/log/logged_files.h"

#include "lfs/write/ifile.h"
#include "ufs/blockmap.h"
#include "ufs/change.h"

/*
 * Points the file at a block in the log, or at a copy if the file's size gives it another length.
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

static int
by_address(const void *left, const void *right)
{
	return compare_u64(
	    ((const struct log_hole *)left)->addr, ((const struct log_hole *)right)->addr);
}

static int
against_hole(const void *addr, const void *item)
{
	const struct log_hole *hole = item;

	return (*(const uint64_t *)addr >= hole->end) - (*(const uint64_t *)addr < hole->addr);
}

/* Whether only the logged inode's own pointer knows of this block. */
static bool
is_unheard_of(const struct replay *replay, const struct logged_file *file,
    const struct inode *staged, const struct block *block)
{
	struct volume *vol = &replay->fs->vol;
	const struct map_entry *listed = map_find(&file->blocks, (uint64_t)block->lbn);
	const struct log_hole *hole = replay->holes.count == 0
	    ? NULL
	    : bsearch(&block->addr, replay->holes.items, replay->holes.count, sizeof(*hole),
		  against_hole);
	struct fsimg_error ignored;
	struct block known;

	if (listed != NULL)
		return hole != NULL &&
		    replay->placed.items[listed->number].serial <= hole->after_serial;
	return hole != NULL || block->lbn < DIRECT_BLOCKS ||
	    (block_find(vol, staged, block->lbn, &known, &ignored) && known.addr == 0);
}

/*
 * Where summaries or the checkpoint's copy are lost, the logged inode's pointers are all there is.
 */
static bool
follow_pointers(struct replay *replay, const struct logged_file *file, struct inode *staged,
    struct fsimg_error *err)
{
	struct volume *vol = &replay->fs->vol;
	VECTOR(struct block) found = {0};
	struct inode logged = file->inode;
	struct block_cursor cursor;
	enum block_event event;
	struct block block;
	bool ok = true;

	logged.inumber = 0; /* or the staged indirect blocks would be read in place of its own */
	block_cursor_range(&cursor, vol, &logged, 0, div_up(logged.size, vol->block_bytes));
	while (ok && (event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event == BLOCK_FOUND && block.lbn >= 0 &&
		    addr_in_range(vol, block.addr, block.size_bytes) &&
		    is_unheard_of(replay, file, staged, &block))
			ok = vector_push(&found, block, err);
	}
	for (size_t i = 0; ok && i < found.count; i++)
		ok = adopt_block(vol, staged, &found.items[i], err);
	free(found.items);
	return ok;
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

	/* While its size is short, a symlink would pass for an inline one. */
	inode->mode = inode_mode(FSIMG_REGULAR, 0);
	if (!content_set_size(vol, inode, min_u64(inode->size, file->least_size), err) ||
	    !content_set_size(vol, inode, file->inode.size, err))
		return false;
	inode->mode = file->inode.mode;
	for (size_t at = 0; (entry = map_next(&file->blocks, &at)) != NULL;) {
		if (!adopt_block(vol, inode, &replay->placed.items[entry->number].block, err))
			return false;
	}
	if (replay->is_damaged && !follow_pointers(replay, file, inode, err))
		return false;
	inode->blocks = count_blocks(vol, inode);
	return true;
}

/*
 * Indirect blocks may lag, so nothing need lead to what a large file had in a hole. And a file that
 * was last seen without blocks, before a hole, may have been written in it.
 */
static bool
may_lack_blocks(const struct replay *replay, const struct logged_file *file, bool existed)
{
	const struct volume *vol = &replay->fs->vol;

	return staged_inode(vol, file->ino)->blocks < file->inode.blocks ||
	    (inode_type(&file->inode) == FSIMG_REGULAR && file->inode.blocks == 0 &&
		file->inode_serial < replay->hole_serial) ||
	    (existed && replay->hole_serial != 0 &&
		file->inode.size > DIRECT_BLOCKS * vol->block_bytes);
}

/*
 * The checkpoint's copy may be past use. If so the logged one may be too, and a check must see to
 * it.
 */
static bool
rebuild_warily(
    struct replay *replay, const struct logged_file *file, bool existed, struct fsimg_error *err)
{
	if (rebuild_file(replay, file, existed, err))
		return !replay->is_damaged || !may_lack_blocks(replay, file, existed) ||
		    mark_inode(&replay->doubts->patched, file->ino, err);
	if (!fsimg_is_loss(err))
		return false;
	replay->is_damaged = true;
	if (!rebuild_file(replay, file, false, err)) {
		if (!fsimg_is_loss(err))
			return false;
		stage_forget(&replay->fs->vol, file->ino);
	}
	return mark_inode(&replay->doubts->patched, file->ino, err);
}

static bool
apply_file(struct replay *replay, const struct logged_file *file, struct fsimg_error *err)
{
	struct lfs *fs = replay->fs;
	const struct inode *inode = &file->inode;
	struct ifile_entry entry;

	if (file->data_serial > file->inode_serial && file->data_serial <= replay->wound_serial &&
	    !(ifile_reach(fs, file->ino, err) &&
		mark_inode(&replay->doubts->outgrown, file->ino, err)))
		return false;
	if (file->inode_addr == 0)
		return true;
	if (!ifile_reach(fs, inode->inumber, err) ||
	    !ifile_entry_get(fs, inode->inumber, &entry, err))
		return false;

	/* Either generation may be what is damaged, and then the order of writing decides. */
	if (replay->is_damaged ? map_pointer(&replay->by_number, file->ino) != file
			       : inode->gen < entry.version)
		return true;

	bool existed = inode->gen == entry.version && !ifile_entry_is_free(&entry);

	if (inode->nlink == 0 || inode->mode == 0) {
		stage_forget(&fs->vol, inode->inumber);
		entry = entry_freed(inode->gen);
	} else if (replay->doubts != NULL ? rebuild_warily(replay, file, existed, err)
					  : rebuild_file(replay, file, existed, err)) {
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

bool
replay_apply(struct replay *replay, struct fsimg_error *err)
{
	struct volume *vol = &replay->fs->vol;

	vector_sort(&replay->holes, by_address);
	for (size_t i = 0; i < replay->files.count; i++) {
		if (!apply_file(replay, replay->files.items[i], err))
			return false;
	}
	for (size_t i = 0; !replay->is_damaged && i < replay->files.count; i++) {
		const struct logged_file *file = replay->files.items[i];
		struct inode *inode =
		    file->blocks.count == 0 ? NULL : staged_inode(vol, file->inode.inumber);

		if (inode != NULL && inode_is_directory(inode) &&
		    !drop_dangling_names(vol, inode, err))
			return false;
	}
	return true;
}
