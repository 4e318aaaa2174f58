/* Choosing the copy of each inode that counts, and staging an Ifile that lists them. */
#include "lfs/log/head.h"
#include "lfs/recover/rebuild.h"
#include "lfs/write/ifile.h"
#include "ufs/stage.h"

#define IFILE_PERMISSIONS 0600

struct choice {
	struct lfs *fs;
	struct lfs_rebuild *rebuild;

	uint64_t map_serial; /* of the old map; 0 if there is none */

	/* By inode number. Without an address, `version` is the last generation that was seen. */
	VECTOR(struct ifile_entry) entries;
	struct bitmap ended; /* that generation was seen to be deleted */

	VECTOR(struct seguse) segments; /* what is left of the old table */

	const struct indexed_partial *partial;
	uint64_t inodes_seen; /* in it */
	bool has_seen_ifile;
};

static void
unmark_inode(struct bitmap *set, uint64_t ino)
{
	if (bitmap_test(set, ino))
		bitmap_clear(set, ino);
}

static struct ifile_entry *
entry_of(struct choice *choice, uint64_t ino, struct fsimg_error *err)
{
	while (choice->entries.count <= ino) {
		if (!vector_push(&choice->entries, (struct ifile_entry){0}, err))
			return NULL;
	}
	return &choice->entries.items[ino];
}

/*
 * An entry that leads into an inode block is no junk: it is the inode that has been lost. One that
 * leads to where the summary is gone too may be either, so its generation is not believed.
 */
static bool
suspect_lost_inode(
    struct choice *choice, uint64_t ino, const struct ifile_entry *old, struct fsimg_error *err)
{
	const struct log_index *index = &choice->rebuild->index;
	const struct indexed_partial *partial = partial_at(index, old->daddr);

	if (partial != NULL ? !partial_lists_inode_block(index, partial, old->daddr)
			    : !addr_in_range(&choice->fs->vol, old->daddr, SECTOR_BYTES))
		return true;
	if (partial != NULL)
		choice->entries.items[ino].version = old->version;
	return mark_inode(&choice->rebuild->outgrown, ino, err);
}

/* No real entry has version 0, as one in a wiped block does. */
static bool
judge_old_entry(void *context, uint64_t ino, const struct ifile_entry *old, struct fsimg_error *err)
{
	struct choice *choice = context;
	struct lfs_rebuild *rebuild = choice->rebuild;
	struct ifile_entry *entry = entry_of(choice, ino, err);
	struct inode inode;

	if (entry == NULL || ino < FSIMG_ROOT_INO)
		return entry != NULL;
	if (old != NULL && old->version != 0 &&
	    (ifile_entry_is_free(old) ? ino != FSIMG_ROOT_INO
				      : inode_read_at(choice->fs, old->daddr, ino, &inode, err) &&
			is_inode_type(inode_type(&inode)))) {
		*entry = *old;
		if (!ifile_entry_is_orphan(old))
			entry->nextfree = 0;
		return mark_inode(&rebuild->settled, ino, err);
	}
	rebuild->used_log = true;
	return old == NULL || suspect_lost_inode(choice, ino, old, err);
}

static bool
is_checkpoint(const struct log_index *index, struct lfs *fs, const struct indexed_partial *partial)
{
	return !partial->continues &&
	    (partial->has_ifile_blocks || partial_checkpoint(index, fs, partial) != 0);
}

/* Only what follows a superblock's checkpoint without a gap is its continuation. */
static const struct indexed_partial *
last_checkpoint_on_chain(const struct log_index *index, struct lfs *fs)
{
	const struct indexed_partial *found = NULL;
	uint64_t serial = fs->sb.serial;

	for (size_t i = partials_up_to(index, serial);
	     i < index->by_serial.count && index->by_serial.items[i]->serial == ++serial; i++) {
		if (is_checkpoint(index, fs, index->by_serial.items[i]))
			found = index->by_serial.items[i];
	}
	return found;
}

/* The last checkpoint, unless roll-forward could not get from there to a later commit point. */
static const struct indexed_partial *
last_settled_partial(const struct log_index *index, struct lfs *fs)
{
	const struct indexed_partial *commit = NULL;
	bool is_cut_off = false;

	for (size_t i = index->by_serial.count; i-- > 0;) {
		const struct indexed_partial *partial = index->by_serial.items[i];

		is_cut_off |= commit != NULL && log_breaks_after(index, fs, i);
		if (is_checkpoint(index, fs, partial))
			return is_cut_off ? commit : partial;
		if (commit == NULL && !partial->continues && partial->inode_block_count > 0)
			commit = partial;
	}
	return commit != NULL || index->by_serial.count == 0
	    ? commit
	    : index->by_serial.items[index->by_serial.count - 1];
}

/* Roll-forward stops at a checkpoint with damaged Ifile blocks, so the head moves past those. */
static bool
choose_head(struct choice *choice, struct fsimg_error *err)
{
	struct lfs *fs = choice->fs;
	const struct log_index *index = &choice->rebuild->index;
	const struct indexed_partial *head = NULL;

	if (fs->vol.outdated)
		head = last_settled_partial(index, fs);
	else if (choice->rebuild->used_log)
		head = last_checkpoint_on_chain(index, fs);
	fs->vol.outdated = false;
	if (head == NULL || head->serial < fs->sb.serial)
		return true;
	choice->rebuild->used_log = true;
	return head_move_past(fs, head->addr, err);
}

static bool
take_copy(struct choice *choice, const struct inode *inode, uint64_t addr, uint64_t serial,
    struct fsimg_error *err)
{
	struct lfs_rebuild *rebuild = choice->rebuild;
	uint64_t ino = inode->inumber;

	if (ino < FSIMG_ROOT_INO ||
	    (bitmap_test(&rebuild->settled, ino) && serial <= choice->map_serial))
		return true;

	struct ifile_entry *entry = entry_of(choice, ino, err);

	if (entry == NULL || inode->gen < entry->version)
		return entry != NULL;
	unmark_inode(&rebuild->settled, ino);
	unmark_inode(&choice->ended, ino);
	if (serial > choice->map_serial)
		unmark_inode(&rebuild->outgrown, ino);
	*entry = entry_in_use(inode, addr);
	if (inode->mode != 0 && inode->nlink > 0)
		return note_fuller_copy(&rebuild->fuller, inode, addr, err);
	*entry = (struct ifile_entry){.version = inode->gen};
	return mark_inode(&choice->ended, ino, err);
}

static bool
consider_copy(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct choice *choice = context;

	if (!inode_is_possible(choice->fs, inode))
		return true;
	choice->inodes_seen++;
	choice->has_seen_ifile |= inode->inumber == IFILE_INO;
	return take_copy(choice, inode, addr, choice->partial->serial, err);
}

/* These come after all the others, so each is set against the copy that has been chosen. */
static bool
consider_loose_copy(
    void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	struct choice *choice = context;
	const struct log_index *index = &choice->rebuild->index;
	uint64_t ino = inode->inumber;
	struct ifile_entry entry =
	    ino < choice->entries.count ? choice->entries.items[ino] : (struct ifile_entry){0};

	if ((inode->gen == entry.version && bitmap_test(&choice->ended, ino)) ||
	    !loose_copy_is_newer(index, choice->fs, inode, addr, entry.daddr))
		return true;
	return take_copy(choice, inode, addr, hole_at(index, addr)->after_serial + 1, err);
}

/* Data can outlast every copy of its inode, and needs a place in the map all the same. */
static bool
make_room_for_data(struct choice *choice, struct fsimg_error *err)
{
	const struct indexed_partial *partial = choice->partial;

	for (size_t i = 0; partial->serial > choice->map_serial && i < partial->run_count; i++) {
		uint64_t ino = choice->rebuild->index.runs.items[partial->first_run + i].ino;

		if (number_is_possible(choice->fs, ino) && entry_of(choice, ino, err) == NULL)
			return false;
	}
	return true;
}

static bool
consider_partial(struct choice *choice, size_t position, struct fsimg_error *err)
{
	struct lfs_rebuild *rebuild = choice->rebuild;
	struct indexed_partial *const *partials = rebuild->index.by_serial.items;

	choice->partial = partials[position];
	choice->inodes_seen = 0;
	choice->has_seen_ifile = false;
	if (!make_room_for_data(choice, err) ||
	    !partial_inodes(
		&rebuild->index, choice->fs, choice->partial, consider_copy, choice, err))
		return false;

	/* The block of the Ifile's own inode may have been wiped with it. */
	bool follows_ifile = choice->partial->has_ifile_blocks ||
	    (position > 0 && partials[position - 1]->has_ifile_blocks);

	if (choice->inodes_seen + (follows_ifile && !choice->has_seen_ifile) <
		choice->partial->inode_count ||
	    (choice->partial->serial < choice->fs->sb.serial &&
		(position + 1 == rebuild->index.by_serial.count ||
		    log_breaks_after(&rebuild->index, choice->fs, position))))
		rebuild->break_serial = choice->partial->serial;
	return true;
}

static bool
consider_log(struct choice *choice, struct fsimg_error *err)
{
	const struct log_index *index = &choice->rebuild->index;
	size_t count = partials_up_to(index, choice->fs->sb.serial);

	for (size_t i = 0; i < count; i++) {
		if (!progress_count(
			&choice->fs->vol.listener, "rebuilding the inode map", i, count, err) ||
		    !consider_partial(choice, i, err))
			return false;
	}
	return log_loose_inodes(index, choice->fs, consider_loose_copy, choice, err);
}

static bool
stage_blank_ifile(struct lfs *fs, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct inode blank = {.inumber = IFILE_INO,
	    .mode = inode_mode(FSIMG_REGULAR, IFILE_PERMISSIONS),
	    .nlink = 1,
	    .flags = FSIMG_SF_IMMUTABLE,
	    .gen = 1,
	    .size = fs->entries_lbn * vol->block_bytes,
	    .atime = fs->sb.tstamp,
	    .mtime = fs->sb.tstamp,
	    .ctime = fs->sb.tstamp};

	if (blank.size > volume_real_bytes(vol))
		return fail(err, FSIMG_DAMAGED, "the segment table would be larger than the image");

	struct inode *ifile = stage_inode_as(vol, &blank, err);

	fs->ifile = blank;
	fs->has_ifile = true;
	vol->inode_limit = 0;
	for (uint64_t lbn = 0; ifile != NULL && lbn < fs->entries_lbn; lbn++) {
		if (stage_block(vol, ifile, (int64_t)lbn, false, err) == NULL)
			return false;
	}
	return ifile != NULL;
}

static bool
save_seguse(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct choice *choice = context;

	(void)segment;
	return vector_push(&choice->segments, use != NULL ? *use : (struct seguse){0}, err);
}

/* The free list is never empty, so the map reaches one past the last inode. */
static bool
stage_ifile(struct choice *choice, struct fsimg_error *err)
{
	struct lfs *fs = choice->fs;

	if (!stage_blank_ifile(fs, err) ||
	    !ifile_reach(fs, max_u64(choice->entries.count, FSIMG_ROOT_INO + 1), err) ||
	    !ifile_entry_put(fs, 0, &(struct ifile_entry){0}, err))
		return false;
	for (uint64_t segment = 0; segment < choice->segments.count; segment++) {
		if (!seguse_put(fs, segment, &choice->segments.items[segment], err))
			return false;
	}
	for (uint64_t ino = FSIMG_ROOT_INO; ino < choice->entries.count; ino++) {
		struct ifile_entry entry = choice->entries.items[ino];

		if (entry.version == 0 || bitmap_test(&choice->ended, ino))
			entry = entry.daddr == 0 ? entry_freed(entry.version) : entry;
		if (!ifile_entry_put(fs, ino, &entry, err))
			return false;
	}
	return true;
}

bool
rebuild_inode_map(struct lfs *fs, struct fsimg_error *err)
{
	struct choice choice = {.fs = fs, .rebuild = fs->rebuild};
	bool ok = true;

	if (fs->has_ifile && !fs->vol.outdated) {
		choice.map_serial = fs->sb.serial;
		ok = ifile_entry_scan(fs, judge_old_entry, &choice, err) &&
		    seguse_scan(fs, save_seguse, &choice, err);
	} else {
		fs->rebuild->used_log = true;
	}
	ok = ok && choose_head(&choice, err) &&
	    (!fs->rebuild->used_log || consider_log(&choice, err)) && stage_ifile(&choice, err);
	free(choice.entries.items);
	free(choice.segments.items);
	bitmap_free(&choice.ended);
	return ok;
}
