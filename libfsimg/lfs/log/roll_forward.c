/* What becomes of a replayed log: a reader's view, or a new checkpoint. */
#include "lfs/ifile.h"
#include "lfs/log/replay.h"
#include "lfs/super.h"
#include "lfs/write/update.h"
#include "ufs/change.h"

bool
lfs_replay_for_reading(struct lfs *fs, uint64_t to_serial, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	uint64_t inode_limit = vol->inode_limit;
	struct log_tail tail;

	if (!fs->has_ifile)
		return true;
	if (!lfs_replay(fs, to_serial, &tail, err)) {
		if (!fsimg_is_loss(err))
			return false;
		note(&vol->listener, "%s; reading the last checkpoint instead", err->message);
		stage_discard(vol);
		vol->inode_limit = inode_limit;
		vol->outdated = true;
		return true;
	}
	if (tail.committed > 0)
		note(&vol->listener,
		    "replayed the log past the checkpoint in memory, up to serial %" PRIu64,
		    fs->sb.serial);

	if (!tail_is_whole(&tail, err)) {
		note_advising(
		    &vol->listener, ADVICE(FSIMG_ADVISE_SALVAGE_NEWER), "%s", err->message);
		vol->outdated = true;
	} else if (tail.ends_unread) {
		note(&vol->listener, "the log may go on, but: %s", tail.why.message);
		vol->outdated = true;
	}
	return true;
}

/* Files that were unlinked while open. A kernel that hangs or crashes may not have marked them. */
struct orphans {
	struct lfs *fs;
	struct map inos;
	bool marked_only;
};

static bool
add_if_unlinked(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct orphans *orphans = context;

	if (inode == NULL)
		orphans->marked_only = true;
	return inode == NULL || ino <= FSIMG_ROOT_INO || inode->nlink != 0 ||
	    map_add(&orphans->inos, ino, err) != NULL;
}

/* A file that still has a name is no orphan: it is its count that is damaged. */
static bool
spare_named(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct orphans *orphans = context;
	struct dir_cursor cursor;
	struct dir_entry entry;
	enum dir_event event;

	(void)ino;
	(void)err;
	if (inode == NULL || !inode_is_directory(inode))
		return true;
	dir_cursor_open(&cursor, &orphans->fs->vol, inode);
	while ((event = dir_next(&cursor, &entry)) != DIR_END) {
		if (event == DIR_DAMAGE)
			orphans->marked_only = true;
		else if (dir_entry_is_child(&entry))
			map_remove(&orphans->inos, entry.ino);
	}
	return true;
}

static bool
spare_unmarked(
    void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	struct orphans *orphans = context;

	(void)err;
	if (entry == NULL || !ifile_entry_is_orphan(entry))
		map_remove(&orphans->inos, ino);
	return true;
}

static bool
find_orphans(struct orphans *orphans, struct fsimg_error *err)
{
	struct lfs *fs = orphans->fs;

	orphans->marked_only = (fs->sb.pflags & LFS_PF_CLEAN) != 0 && !fs->vol.replayed;
	if (!lfs_scan_inodes(&fs->vol, add_if_unlinked, orphans, err))
		return false;
	return orphans->inos.count == 0 ||
	    (lfs_scan_inodes(&fs->vol, spare_named, orphans, err) &&
		(!orphans->marked_only || ifile_entry_scan(fs, spare_unmarked, orphans, err)));
}

static bool
checkpoints_agree(const struct lfs *fs)
{
	struct lfs_super_copy copy;

	for (size_t i = 0; i < LFS_CHECKPOINT_SLOTS; i++) {
		lfs_super_read_copy(fs, i, &copy);
		if (copy.fault != NULL || copy.sb.serial != fs->sb.serial ||
		    (copy.sb.pflags & LFS_PF_CLEAN) == 0)
			return false;
	}
	return true;
}

static bool
settle(struct lfs *fs, const struct orphans *orphans, struct fsimg_error *err)
{
	const struct map_entry *orphan;

	if (!lfs_begin_changes(fs, err) || !lfs_recount(fs, err))
		return false;
	for (size_t at = 0; (orphan = map_next(&orphans->inos, &at)) != NULL;) {
		struct inode *inode = stage_inode(&fs->vol, orphan->key, err);

		if (inode == NULL || !file_destroy(&fs->vol, inode, err))
			return false;
	}
	return stage_checkpoint(&fs->vol, err);
}

bool
lfs_roll_forward(
    struct lfs *fs, uint64_t to_serial, struct roll_forward *result, struct fsimg_error *err)
{
	struct orphans orphans = {.fs = fs};
	bool ok = lfs_replay(fs, to_serial, &result->tail, err) &&
	    tail_is_whole(&result->tail, err) && find_orphans(&orphans, err);

	result->orphans_freed = orphans.inos.count;
	result->changed = ok &&
	    (result->tail.last_serial != fs->origin.sb.serial || orphans.inos.count > 0 ||
		!checkpoints_agree(fs));
	if (result->changed) {
		/* Our partials must outrank all of the tail, replayed or not. */
		fs->sb.serial = result->tail.last_serial;
		ok = settle(fs, &orphans, err);
	}
	map_free(&orphans.inos);
	return ok;
}
