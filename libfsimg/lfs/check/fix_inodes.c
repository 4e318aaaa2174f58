/* Bringing back inodes whose map entry or inode block is lost, from what the log holds of them. */
#include "check/guess.h"
#include "check/passes.h"
#include "lfs/check/check.h"
#include "lfs/recover/rebuild.h"
#include "lfs/write/ifile.h"
#include "lfs/write/inode_map.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

static bool
note_copy(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct check *check = context;

	if (inode->inumber >= check->vol->inode_limit || inode_is_garbage(check->vol, inode))
		return true;

	struct map_entry *newest = map_add(&lfs_check_of(check)->newest, inode->inumber, err);

	if (newest != NULL)
		newest->number = addr;
	return newest != NULL && note_fuller_copy(&lfs_check_of(check)->fuller, inode, addr, err);
}

static bool
note_loose_copy(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct check *check = context;
	const struct lfs_check *state = lfs_check_of(check);
	const struct map_entry *newest = map_find(&state->newest, inode->inumber);

	return !loose_copy_is_newer(&state->index, lfs_of(check->vol), inode, addr,
		   newest == NULL ? 0 : newest->number) ||
	    note_copy(check, inode, addr, err);
}

static bool
note_data(struct check *check, const struct indexed_partial *partial, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);

	for (size_t i = 0; i < partial->run_count; i++) {
		const struct log_run *run = &state->index.runs.items[partial->first_run + i];
		struct map_entry *version = map_add(&state->data_versions, run->ino, err);

		if (version == NULL)
			return false;
		version->number = run->version;
	}
	return true;
}

static bool
search_log(struct check *check, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);
	struct lfs *fs = lfs_of(check->vol);

	if (state->is_searched)
		return true;

	bool ok = lfs_index_log(check, err);
	size_t written = partials_up_to(&state->index, fs->sb.serial);

	for (size_t i = 0; ok && i < written; i++) {
		const struct indexed_partial *partial = state->index.by_serial.items[i];

		ok = partial_inodes(&state->index, fs, partial, note_copy, check, err) &&
		    note_data(check, partial, err);
	}
	return state->is_searched = ok &&
	    log_loose_inodes(&state->index, fs, note_loose_copy, check, err) &&
	    lfs_find_loose_directories(check, err);
}

bool
lfs_log_lists_file(struct check *check, const struct inode *inode)
{
	const struct log_index *index = &lfs_check_of(check)->index;
	struct block_cursor cursor;
	struct block block;
	enum block_event event;

	block_cursor_all(&cursor, check->vol, inode);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		const struct indexed_partial *partial = partial_at(index, block.addr);

		if (partial == NULL ||
		    !partial_lists_block(index, lfs_of(check->vol), partial, inode, &block))
			return false;
	}
	return event == BLOCK_END;
}

/*
 * Freeing an inode raises its version, so a copy of the map's own version was never deleted. It is
 * of use only while none of its blocks has been overwritten.
 */
static bool
take_copy(struct check *check, const struct ifile_entry *old, struct finding *finding,
    struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);
	struct lfs *fs = lfs_of(check->vol);
	const struct map_entry *newest = map_find(&state->newest, finding->ino);
	struct inode inode;

	if (newest == NULL)
		return true;
	if (!inode_read_at(fs, newest->number, finding->ino, &inode, err))
		return false;
	if (inode.nlink == 0 || inode.gen != old->version || inode_is_garbage(&fs->vol, &inode) ||
	    !log_holds_file(&state->index, fs, &inode))
		return true;

	/* An entry that leads to a later inode block, or to no summary, may have been right. */
	const struct indexed_partial *home = partial_at(&state->index, old->daddr);
	struct ifile_entry entry = entry_in_use(&inode, newest->number);

	finding->lost = home == NULL ? addr_in_range(&fs->vol, old->daddr, fs->inode_block_bytes) &&
		!lfs_seems_unwritten(check, old->daddr)
				     : partial_lists_inode_block(&state->index, home, old->daddr) &&
		!logged_after(&state->index, newest->number, old->daddr);
	finding->action = finding->lost
	    ? "take an earlier copy of the inode from the log, with the data written since"
	    : "take the inode from the log";
	return inode_map_set(fs, finding->ino, &entry, err);
}

static enum fsimg_type
type_by_name(struct check *check, const struct finding *finding)
{
	const struct check_node *node = check_node(check, finding->ino);
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	struct dir_entry entry;

	if (finding->ino == FSIMG_ROOT_INO)
		return FSIMG_DIRECTORY;
	if (finding->is_entry &&
	    entry_read(check->vol, finding->other_ino, finding->where, chunk, &entry, &ignored))
		return entry.type;
	return node == NULL ? FSIMG_UNKNOWN : node->entry_type;
}

/* The inode is given the data that summaries list at the end of the round. */
static bool
invent_inode(struct check *check, const struct ifile_entry *old, struct finding *finding,
    struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	const struct map_entry *version =
	    map_find(&lfs_check_of(check)->data_versions, finding->ino);
	bool is_directory = type_by_name(check, finding) == FSIMG_DIRECTORY;
	struct inode inode = invented_inode(finding->ino, old->version, is_directory, vol->now);
	struct ifile_entry entry = entry_in_use(&inode, ADDR_UNWRITTEN);

	if (!(is_directory && lfs_take_loose_directory(check, &inode)) &&
	    (check_node(check, finding->ino) == NULL || version == NULL ||
		version->number != old->version))
		return true;
	finding->lost = true;
	finding->action = "make a new inode for the data in the log, with the size rounded up";
	return inode_map_set(lfs_of(vol), finding->ino, &entry, err) &&
	    stage_inode_as(vol, &inode, err) != NULL;
}

bool
lfs_revive_inode(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);
	struct ifile_entry old;

	/* A file with several names has a finding for each. */
	if (map_find(&state->revived, finding->ino) != NULL) {
		finding->lost = false;
		finding->action = "take the inode from the log";
		return true;
	}
	if (!search_log(check, err) ||
	    !ifile_entry_get(lfs_of(check->vol), finding->ino, &old, err) ||
	    !lfs_renumber_inode(check, old.daddr, finding, err))
		return false;

	bool is_renumbered = finding->action != NULL;

	if ((finding->action == NULL && !take_copy(check, &old, finding, err)) ||
	    (finding->action == NULL && !invent_inode(check, &old, finding, err)))
		return false;
	if (finding->action == NULL)
		return true;

	struct map_entry *revived = map_add(&state->revived, finding->ino, err);

	if (revived != NULL)
		revived->number = finding->lost && !is_renumbered;
	return revived != NULL;
}

bool
lfs_complete_revived(struct check *check, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);
	struct lfs *fs = lfs_of(check->vol);
	struct lfs_rebuild *rebuild = fs->rebuild = allocate(1, sizeof(*rebuild), err);
	bool ok = rebuild != NULL && bitmap_resize(&rebuild->settled, fs->vol.inode_limit, err);
	const struct map_entry *revived;

	if (ok) {
		rebuild->index = state->index;
		state->index = (struct log_index){0};
		rebuild->fuller = state->fuller;
		state->fuller = (struct map){0};
		rebuild->break_serial = UINT64_MAX;
		bitmap_fill(&rebuild->settled, 0, fs->vol.inode_limit, true);
		for (size_t at = 0; (revived = map_next(&state->revived, &at)) != NULL;)
			bitmap_fill(&rebuild->settled, revived->key, 1, revived->number == 0);
		ok = adopt_late_data(fs, NULL, err) && refill_empty_files(fs, err);
	}
	lfs_rebuild_free(fs);
	return ok;
}
