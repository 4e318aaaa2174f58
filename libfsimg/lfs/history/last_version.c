/* The last version of a deleted file, with the data that its indirect blocks had yet to list. */
#include "lfs/history/inode_history.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

static int
by_owner(const void *left, const void *right)
{
	const struct log_run *a = *(const struct log_run *const *)left,
			     *b = *(const struct log_run *const *)right;

	return a->ino != b->ino ? compare_u64(a->ino, b->ino) : compare_u64(a->version, b->version);
}

bool
inode_history_list_far_runs(struct inode_history *history, struct fsimg_error *err)
{
	const struct log_index *index = history->past->index;

	for (size_t i = 0; i < index->runs.count; i++) {
		const struct log_run *run = &index->runs.items[i];

		if (run->lbn < 0 ||
		    (uint64_t)run->lbn + div_up(run->size_bytes, history->present->block_bytes) <=
			DIRECT_BLOCKS)
			continue;

		uint32_t at = past_file_find(history, run->ino, run->version);

		if (at != NO_PAST_FILE && history->all.items[at].links_now == 0 &&
		    !vector_push(&history->far_runs, run, err))
			return false;
	}
	vector_sort(&history->far_runs, by_owner);
	return true;
}

/* The first of `far_runs` that does not come before the file's own. */
static size_t
first_far_run(const struct inode_history *history, const struct inode *inode)
{
	const struct log_run key = {.ino = inode->inumber, .version = (uint32_t)inode->gen},
			     *wanted = &key;
	size_t low = 0, high = history->far_runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_owner(&history->far_runs.items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* `has_gaps` is what counts_more_blocks said of the inode as it was written. */
static bool
adopt_if_newer(struct lfs_past *past, struct inode *inode, bool has_gaps, const struct block *block,
    struct fsimg_error *err)
{
	struct volume *vol = &past->fs.vol;
	struct pointer_home home;
	struct block holder, current;

	if (!pointer_home(vol, block->lbn, &home, err) ||
	    !block_find(vol, inode, home.parent_lbn, &holder, err) ||
	    !block_find(vol, inode, block->lbn, &current, err))
		return fsimg_is_loss(err);

	bool never_written = holder.addr == 0 || holder.addr == ADDR_UNWRITTEN;

	if (never_written ? !has_gaps : !logged_after(past->index, block->addr, holder.addr))
		return true;
	return current.addr == block->addr ||
	    logged_after(past->index, current.addr, block->addr) ||
	    stage_pointer(vol, inode, block->lbn, block->addr, err) || fsimg_is_loss(err);
}

/* Between checkpoints, indirect blocks need not be written, and so may lag behind the data. */
static bool
catch_up(struct inode_history *history, struct inode *inode, struct fsimg_error *err)
{
	struct lfs_past *past = history->past;
	struct volume *vol = &past->fs.vol;
	bool has_gaps = counts_more_blocks(vol, inode);

	for (size_t i = first_far_run(history, inode);
	     inode_has_blocks(vol, inode) && i < history->far_runs.count; i++) {
		const struct log_run *run = history->far_runs.items[i];
		struct block block;

		if (run->ino != inode->inumber || run->version != inode->gen)
			break;
		if (partial_at(past->index, run->addr)->serial > past->fs.sb.serial)
			continue;
		for (uint64_t n = 0; run_block(&past->fs, run, n, &block); n++) {
			if (block.lbn >= DIRECT_BLOCKS &&
			    !block_is_past_end(vol, inode, block.lbn) &&
			    !adopt_if_newer(past, inode, has_gaps, &block, err))
				return false;
		}
	}
	return true;
}

bool
past_file_revive(struct inode_history *history, const struct past_file *past_file,
    struct inode *inode, struct fsimg_error *err)
{
	struct lfs *fs = &history->past->fs;
	uint64_t disk_offset =
	    addr_offset(&fs->vol, past_file->addr) + past_file->slot * fs->vol.inode_bytes;
	uint8_t raw[MAX_INODE_BYTES];

	stage_discard(&fs->vol);
	fs->sb.serial = partial_at(history->past->index, past_file->addr)->serial;
	if (!device_read(fs->vol.dev, raw, fs->vol.inode_bytes, disk_offset, err))
		return false;
	inode_decode(&fs->vol, raw, inode);
	inode->disk_offset = disk_offset;

	uint64_t counted = inode->blocks;
	struct inode *staged = stage_inode_as(&fs->vol, inode, err);

	if (staged == NULL || !catch_up(history, staged, err))
		return false;
	*inode = *staged;
	inode->blocks = counted;
	return true;
}
