/* Data that the log holds past the last copy of its inode, whose later copies have been lost. */
#include "lfs/recover/rebuild.h"
#include "lfs/write/ifile.h"
#include "recover/reachable.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

/* A block says only roughly where a file ends, but a directory ends with its last chunk in use. */
static uint64_t
bytes_in_use(struct volume *vol, const struct inode *inode, const struct block *block)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	uint64_t bytes = block->size_bytes, step = vol->dir_chunk_bytes;
	struct fsimg_error ignored;

	while (inode_is_directory(inode) && bytes > step &&
	    device_read(
		vol->dev, chunk, step, addr_offset(vol, block->addr) + bytes - step, &ignored) &&
	    all_zero(chunk, step))
		bytes -= step;
	return bytes;
}

static void
fit_size(struct volume *vol, struct inode *inode, const struct block *block)
{
	uint64_t start = (uint64_t)block->lbn * vol->block_bytes;
	bool ends_directory = inode_is_directory(inode) && inode->size <= start + vol->block_bytes;

	if (ends_directory || block_is_past_end(vol, inode, block->lbn) ||
	    block_size_at(vol, inode, block->lbn) != block->size_bytes)
		inode->size = start + bytes_in_use(vol, inode, block);
}

static bool
adopt_block(struct lfs *fs, uint64_t ino, const struct block *block, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct block current;
	struct inode inode;

	if (!inode_read(vol, ino, &inode, err) ||
	    !block_find(vol, &inode, block->lbn, &current, err))
		return fsimg_is_loss(err);
	if (current.addr == block->addr || !inode_has_blocks(vol, &inode) ||
	    logged_after(&fs->rebuild->index, current.addr, block->addr))
		return true;

	struct inode *staged = stage_inode(vol, ino, err);

	if (staged == NULL || !mark_inode(&fs->rebuild->outgrown, ino, err))
		return false;
	fit_size(vol, staged, block);
	staged->blocks = sub_capped(staged->blocks + block->size_bytes / vol->count_bytes,
	    current.addr == 0 ? 0 : current.size_bytes / vol->count_bytes);
	return stage_pointer(vol, staged, block->lbn, block->addr, err) || fsimg_is_loss(err);
}

static bool
starts_directory(struct volume *vol, const struct log_run *run)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	uint64_t parent;

	return run->lbn == 0 &&
	    device_read(
		vol->dev, chunk, vol->dir_chunk_bytes, addr_offset(vol, run->addr), &ignored) &&
	    chunk_starts_directory(vol, chunk, &parent) == run->ino;
}

static bool
invent_inode(struct lfs *fs, const struct log_run *run, int64_t time, struct fsimg_error *err)
{
	struct inode inode =
	    invented_inode(run->ino, run->version, starts_directory(&fs->vol, run), time);
	struct ifile_entry entry = entry_in_use(&inode, ADDR_UNWRITTEN);

	stage_forget(&fs->vol, run->ino);
	return stage_inode_as(&fs->vol, &inode, err) != NULL &&
	    ifile_entry_put(fs, run->ino, &entry, err) &&
	    mark_inode(&fs->rebuild->invented, run->ino, err);
}

static bool
adopt_run(struct lfs *fs, const struct log_run *run, int64_t time, struct fsimg_error *err)
{
	struct ifile_entry entry;
	struct block block;

	if (run->lbn < 0 || run->ino < FSIMG_ROOT_INO || run->ino >= fs->vol.inode_limit)
		return true;
	if (!ifile_entry_get(fs, run->ino, &entry, err))
		return false;
	if (run->version < entry.version)
		return true;
	if (run->version > entry.version || ifile_entry_is_free(&entry)) {
		if (!invent_inode(fs, run, time, err))
			return false;
	} else if (entry.daddr != ADDR_UNWRITTEN &&
	    !logged_after(&fs->rebuild->index, run->addr, entry.daddr)) {
		return true;
	}
	for (uint64_t n = 0; run_block(fs, run, n, &block); n++) {
		if (!adopt_block(fs, run->ino, &block, err))
			return false;
	}
	return true;
}

bool
adopt_late_data(struct lfs *fs, const struct bitmap *only, struct fsimg_error *err)
{
	const struct log_index *index = &fs->rebuild->index;
	size_t count = partials_up_to(index, fs->sb.serial);

	for (size_t i = 0; i < count; i++) {
		const struct indexed_partial *partial = index->by_serial.items[i];

		for (size_t n = 0; n < partial->run_count; n++) {
			const struct log_run *run = &index->runs.items[partial->first_run + n];
			bool is_wanted = only != NULL
			    ? bitmap_test(only, run->ino)
			    : !bitmap_test(&fs->rebuild->settled, run->ino);

			if (is_wanted && !adopt_run(fs, run, partial->time, err))
				return false;
		}
	}
	return true;
}

bool
note_fuller_copy(
    struct map *fuller, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	if (inode->size == 0 || inode->nlink == 0 || inode_type(inode) != FSIMG_REGULAR)
		return true;

	struct map_entry *entry = map_add(fuller, inode->inumber, err);

	if (entry != NULL)
		entry->number = addr;
	return entry != NULL;
}

static bool
refill(struct lfs *fs, const struct inode *empty, struct fsimg_error *err)
{
	const struct map_entry *fuller = map_find(&fs->rebuild->fuller, empty->inumber);
	struct inode inode;

	if (fuller == NULL || !inode_read_at(fs, fuller->number, empty->inumber, &inode, err) ||
	    inode.gen != empty->gen || !log_holds_file(&fs->rebuild->index, fs, &inode))
		return true;
	inode.nlink = empty->nlink;
	return stage_inode_as(&fs->vol, &inode, err) != NULL;
}

bool
refill_empty_files(struct lfs *fs, struct fsimg_error *err)
{
	struct lfs_rebuild *rebuild = fs->rebuild;

	for (uint64_t ino = FSIMG_ROOT_INO; ino < fs->vol.inode_limit; ino++) {
		struct ifile_entry entry;
		struct inode inode;

		if (bitmap_test(&rebuild->settled, ino) ||
		    !inode_read(&fs->vol, ino, &inode, err) ||
		    (inode.size != 0 && inode.blocks != 0) || inode_type(&inode) != FSIMG_REGULAR ||
		    !ifile_entry_get(fs, ino, &entry, err))
			continue;

		const struct indexed_partial *home = partial_at(&rebuild->index, entry.daddr);

		if (!bitmap_test(&rebuild->outgrown, ino) && home != NULL &&
		    home->serial > rebuild->break_serial)
			continue;
		if (!mark_inode(&rebuild->outgrown, ino, err) ||
		    (inode.size == 0 && !refill(fs, &inode, err)))
			return false;
	}
	return true;
}
