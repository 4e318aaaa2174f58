#include "ffs/clean/defrag.h"

#include "ffs/write/accounts.h"
#include "ffs/write/free_runs.h"
#include "ffs/write/update.h"
#include "ufs/blockmap.h"

#define MAX_PASSES 4

struct defrag {
	struct ffs *fs;
	struct volume *original; /* NULL in place */
	struct mover *mover;
	struct free_runs runs;
	ino_list order;
	uint64_t committed_bytes;

	/* The file being moved. */
	struct inode source;
	lbn_list lbns;
	uint64_t frags_left;
	struct frag_run run; /* what is left of the one that it is going into */
};

static uint64_t
frags_of(const struct defrag *defrag, int64_t lbn)
{
	return block_size_at(&defrag->fs->vol, &defrag->source, lbn) / defrag->fs->sb.fsize;
}

static bool
choose_file(struct defrag *defrag, uint64_t ino, struct fsimg_error *err)
{
	struct volume *from = defrag->original != NULL ? defrag->original : &defrag->fs->vol;

	if (!inode_read(from, ino, &defrag->source, err) ||
	    !placement_order(from, &defrag->source, &defrag->lbns, err))
		return false;
	defrag->run = (struct frag_run){0};
	defrag->frags_left = 0;
	for (size_t i = 0; i < defrag->lbns.count; i++)
		defrag->frags_left += frags_of(defrag, defrag->lbns.items[i]);
	return true;
}

static bool
commit(struct defrag *defrag, struct fsimg_error *err)
{
	struct mover *mover = defrag->mover;

	ffs_steer(defrag->fs, 0, 0);
	return stage_checkpoint(&defrag->fs->vol, err) && mover->commit(mover->context, err);
}

/* A file of less than a block fills a gap between the fragments of others, in its own group. */
static bool
steer(struct defrag *defrag, int64_t lbn, struct fsimg_error *err)
{
	const struct ffs_super *sb = &defrag->fs->sb;
	struct frag_run *run = &defrag->run;
	uint64_t ino = defrag->source.inumber, frags = frags_of(defrag, lbn);
	uint64_t home = run->addr != 0 ? (run->addr - 1) / sb->fpg : ino / sb->ipg;

	if (run->count < frags && defrag->frags_left >= sb->frag &&
	    !free_runs_find(&defrag->runs, home, defrag->frags_left, run, err))
		return false;
	ffs_steer(defrag->fs, ino, run->count >= frags ? run->addr : group_base(sb, home));
	if (run->count >= frags)
		*run = (struct frag_run){run->addr + frags, run->count - frags};
	defrag->frags_left -= frags;
	return true;
}

/* On a copy the old pointers are gone: indirect blocks are made anew, and the rest is read in. */
static bool
stage_content(struct defrag *defrag, struct inode *inode, int64_t lbn, struct fsimg_error *err)
{
	struct volume *vol = &defrag->fs->vol;
	bool fetch = defrag->original != NULL && !lbn_is_indirect(lbn);
	uint8_t *data = stage_block(vol, inode, lbn, !fetch, err);
	struct block old;

	if (data == NULL ||
	    !block_find(
		fetch ? defrag->original : vol, fetch ? &defrag->source : inode, lbn, &old, err))
		return false;
	if (fetch)
		return block_read(
		    defrag->original, &defrag->source, &old, data, old.size_bytes, 0, err);
	free_runs_forget(&defrag->runs, old.addr);
	return true;
}

static bool
move_file(struct defrag *defrag, struct fsimg_error *err)
{
	struct volume *vol = &defrag->fs->vol;
	struct mover *mover = defrag->mover;

	for (size_t i = 0; i < defrag->lbns.count; i++) {
		int64_t lbn = defrag->lbns.items[i];
		struct inode *inode = stage_inode(vol, defrag->source.inumber, err);

		if (inode == NULL || !stage_content(defrag, inode, lbn, err) ||
		    !steer(defrag, lbn, err) || !stage_flush_block(vol, inode, lbn, err))
			return false;
		mover->moved_bytes += block_size_at(vol, inode, lbn);

		if (mover->moved_bytes - defrag->committed_bytes < STEP_BYTES)
			continue;

		/*
		 * A copy need not be whole yet, and its new indirect blocks would be put in the
		 * way.
		 */
		if (defrag->original == NULL ? !commit(defrag, err)
					     : !mover->commit(mover->context, err))
			return false;
		defrag->committed_bytes = mover->moved_bytes;
	}
	ffs_steer(defrag->fs, 0, 0);
	return stage_flush(vol, err);
}

/* A file larger than any run is cut where the runs end, and they get no longer as it goes. */
static bool
would_gain(struct defrag *defrag, bool *gains, struct fsimg_error *err)
{
	const struct ffs_super *sb = &defrag->fs->sb;
	uint64_t breaks = count_breaks(&defrag->fs->vol, &defrag->source), pieces = 0, room = 0;
	struct frag_run run;

	*gains = false;
	if (breaks == 0)
		return true;
	if (!free_runs_find(&defrag->runs, 0, defrag->frags_left, &run, err))
		return false;
	*gains = run.count >= defrag->frags_left;

	/*
	 * Failing that, count on those groups whose longest run is at least half the longest of
	 * all.
	 */
	for (uint64_t group = 0; !*gains && run.count > 0 && group < sb->ncg && pieces < breaks;
	     group++) {
		struct frag_run own;

		if (!free_runs_longest(&defrag->runs, group, &own, err))
			return false;
		if (2 * own.count >= run.count) {
			pieces++;
			room += own.count;
			*gains = room >= defrag->frags_left;
		}
	}
	return true;
}

static bool
open_defrag(struct defrag *defrag, struct fsimg_error *err)
{
	return tree_order(&defrag->fs->vol, &defrag->order, err) &&
	    free_runs_open(&defrag->runs, defrag->fs, err);
}

static bool
close_defrag(struct defrag *defrag, bool ok, struct fsimg_error *err)
{
	ok = ok && (defrag->mover->moved_bytes == 0 || commit(defrag, err));
	free_runs_close(&defrag->runs);
	free(defrag->order.items);
	free(defrag->lbns.items);
	return ok;
}

static bool
start_file(struct defrag *defrag, size_t index, struct fsimg_error *err)
{
	return progress_count(
		   &defrag->fs->vol.listener, "defragmenting", index, defrag->order.count, err) &&
	    choose_file(defrag, defrag->order.items[index], err);
}

/* The space that one pass frees may be what another file needs. */
bool
ffs_defragment(struct ffs *fs, struct mover *mover, struct fsimg_error *err)
{
	struct defrag defrag = {.fs = fs, .mover = mover};
	bool ok = open_defrag(&defrag, err), moved = true;

	for (unsigned pass = 0; ok && moved && pass < MAX_PASSES; pass++) {
		moved = false;
		for (size_t i = 0; ok && i < defrag.order.count; i++) {
			bool gains = false;

			ok = start_file(&defrag, i, err) && would_gain(&defrag, &gains, err) &&
			    (!gains || move_file(&defrag, err));
			moved = moved || gains;
		}
	}
	return close_defrag(&defrag, ok, err);
}

/* Frees a file's blocks, and leaves it all holes. */
static bool
hollow_out(struct defrag *defrag, uint64_t ino, struct fsimg_error *err)
{
	struct volume *vol = &defrag->fs->vol;
	struct inode *inode = stage_inode(vol, ino, err);
	struct block_cursor cursor;
	struct block block;

	if (inode == NULL)
		return false;
	block_cursor_all(&cursor, vol, inode);
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		if (!vol->write->free_block(vol, &block, err))
			return false;
	}
	if (inode_has_blocks(vol, inode)) {
		memset(inode->db, 0, sizeof(inode->db));
		memset(inode->ib, 0, sizeof(inode->ib));
	}
	memset(inode->extb, 0, sizeof(inode->extb));
	inode->blocks = 0;
	return stage_relieve(vol, err);
}

bool
ffs_lay_out(struct ffs *fs, struct volume *original, struct mover *mover, struct fsimg_error *err)
{
	struct defrag defrag = {.fs = fs, .original = original, .mover = mover};
	bool ok = open_defrag(&defrag, err);

	for (size_t i = 0; ok && i < defrag.order.count; i++)
		ok = hollow_out(&defrag, defrag.order.items[i], err);
	ok = ok && stage_flush(&fs->vol, err);
	for (size_t i = 0; ok && i < defrag.order.count; i++)
		ok = start_file(&defrag, i, err) && move_file(&defrag, err);
	return close_defrag(&defrag, ok, err);
}
