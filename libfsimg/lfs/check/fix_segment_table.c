/* Rebuilding the segment table from the inodes and the summaries. */
#include "lfs/accounts.h"
#include "lfs/log/cursor.h"
#include "lfs/write/ifile.h"
#include "lfs/write/update.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

struct recount {
	struct lfs *fs;
	struct map live_bytes; /* by segment */
	struct log_cursor cursor;
	bool head_is_unsafe;
	bool frees_empty;
};

static bool
count_live(struct recount *recount, uint64_t addr, uint64_t bytes, struct fsimg_error *err)
{
	const struct lfs *fs = recount->fs;
	const struct log_writer *log = &fs->update->log;
	uint64_t segment = segment_of(fs, addr);

	if (!addr_in_range(&fs->vol, addr, bytes) || segment >= fs->segment_count)
		return true;

	struct map_entry *live = map_add(&recount->live_bytes, segment, err);

	if (live == NULL)
		return false;
	live->number += bytes;
	if (segment == log->segment && addr + div_up(bytes, fs->vol.addr_bytes) > log->addr)
		recount->head_is_unsafe = true;
	return true;
}

/* A pointer that a check rejects holds no space. */
static bool
is_claim(const struct lfs *fs, const struct inode *inode, const struct block *block)
{
	return lfs_addr_fault(fs, block) == NULL && !block_is_past_end(&fs->vol, inode, block->lbn);
}

/* A staged block still holds the space of the one that it will replace. */
static bool
count_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct recount *recount = context;
	struct volume *vol = &recount->fs->vol;
	const struct staged_file *file = staged_file(vol, ino);
	struct ifile_entry entry = {.daddr = recount->fs->sb.idaddr};
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	if ((ino != IFILE_INO && !ifile_entry_get(recount->fs, ino, &entry, err)) ||
	    !count_live(recount, entry.daddr, vol->inode_bytes, err))
		return false;
	if (inode == NULL)
		return true;
	block_cursor_all(&cursor, vol, inode);
	while ((event = block_next(&cursor, &block)) != BLOCK_END) {
		const struct staged_block *staged =
		    file == NULL ? NULL : map_pointer(&file->blocks, (uint64_t)block.lbn);

		if (staged != NULL)
			block = staged->old;
		if (event == BLOCK_FOUND && staged == NULL &&
		    !is_claim(recount->fs, inode, &block)) {
			block_skip(&cursor, &block);
			continue;
		}
		if (event == BLOCK_FOUND && !count_live(recount, block.addr, block.size_bytes, err))
			return false;
	}
	return true;
}

/* Counts the partials on the disk, and makes sure that ours will outrank them. */
static void
count_partials(struct recount *recount, uint64_t segment, struct seguse *use)
{
	struct log_writer *log = &recount->fs->update->log;
	struct log_cursor *cursor = &recount->cursor;
	bool at_head = segment == log->segment;

	use->nsums = use->ninos = 0;
	log_seek_segment(cursor, segment);
	while (!(at_head && !recount->head_is_unsafe && cursor->next_addr == log->addr) &&
	    log_next(cursor)) {
		use->nsums++;
		use->ninos += cursor->partial.inode_block_count;
		if (cursor->last_serial < SERIAL_LIMIT)
			log->serial = max_u64(log->serial, cursor->last_serial + 1);
	}
	if (at_head &&
	    (cursor->next_addr != log->addr ||
		(use->nsums > 0 && cursor->last_serial >= SERIAL_LIMIT)))
		recount->head_is_unsafe = true;
}

static bool
recount_segment(void *context, uint64_t segment, const struct seguse *old, struct fsimg_error *err)
{
	struct recount *recount = context;
	struct lfs *fs = recount->fs;
	const struct log_writer *log = &fs->update->log;
	const struct map_entry *live = map_find(&recount->live_bytes, segment);

	if (old == NULL)
		return false;

	struct seguse use = *old;

	use.nbytes = live == NULL ? 0 : min_u64(live->number, UINT32_MAX);
	use.flags &= SEGUSE_DIRTY;
	if (segment_has_superblock(fs, segment))
		use.flags |= SEGUSE_SUPERBLOCK;
	if (live != NULL) {
		use.flags |= SEGUSE_DIRTY;
	} else if (recount->frees_empty && old->nbytes == 0 && (old->flags & SEGUSE_ACTIVE) == 0) {
		use.flags &= ~(uint64_t)SEGUSE_DIRTY;
		bitmap_set(&fs->update->available, segment);
	}
	if (segment == log->segment && log->addr < segment_end(fs, segment))
		use.flags |= SEGUSE_DIRTY | SEGUSE_ACTIVE;
	if ((use.flags & SEGUSE_DIRTY) != 0) {
		bitmap_clear(&fs->update->available, segment);
		count_partials(recount, segment, &use);
	}
	return memcmp(&use, old, sizeof(use)) == 0 || seguse_put(fs, segment, &use, err);
}

bool
lfs_recount(struct lfs *fs, struct fsimg_error *err)
{
	struct log_writer *log = &fs->update->log;
	uint64_t first_clean = next_available(fs, 0);
	struct recount recount = {
	    .fs = fs, .frees_empty = next_available(fs, first_clean) == first_clean};

	if (!log_cursor_open(&recount.cursor, fs, err))
		return false;

	bool ok = lfs_scan_inodes(&fs->vol, count_file, &recount, err) &&
	    seguse_scan(fs, recount_segment, &recount, err);

	if (!bitmap_test(&fs->update->available, log->next_segment))
		log->next_segment = next_available(fs, log->segment);
	if (recount.head_is_unsafe)
		log->addr = segment_end(fs, log->segment);
	log_cursor_close(&recount.cursor);
	map_free(&recount.live_bytes);
	return ok;
}
