#include "lfs/clean/vacate.h"

#include "lfs/write/ifile.h"
#include "lfs/write/inode_map.h"
#include "ufs/blockmap.h"
#include "ufs/slack.h"

/* What a step has staged, for the estimate of the room that it needs. */
struct load {
	uint64_t blocks, block_bytes; /* that lie in the victims */
	uint64_t segments;
	struct map entry_blocks; /* of the inode map */
};

static bool
note_placed(
    void *context, uint64_t ino, const struct block *block, uint64_t addr, struct fsimg_error *err)
{
	struct cleaner *cleaner = context;

	cleaner->mover->moved_bytes +=
	    block == NULL ? cleaner->fs->vol.inode_bytes : block->size_bytes;
	return segment_owners_add(&cleaner->owners, ino, block, addr, err);
}

static bool
note_left(void *context, uint64_t addr, struct fsimg_error *err)
{
	struct cleaner *cleaner = context;

	return cleaner->ignores_checksums || move_checksums_note(&cleaner->checksums, addr, err);
}

static bool
offer_if_empty(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct cleaner *cleaner = context;
	struct lfs_update *update = cleaner->fs->update;

	if (use == NULL)
		return false;

	bool is_empty = use->nbytes == 0 && segment != update->log.segment;
	bool is_reserved = segment >= cleaner->reserved_start && segment < cleaner->reserved_end;

	bitmap_fill(&update->available, segment, 1, is_empty && !is_reserved);
	if (is_empty) {
		segment_owners_forget(&cleaner->owners, segment);
		bitmap_set(&cleaner->checksums.trusted, segment);
	}
	return !is_empty || (use->flags & SEGUSE_DIRTY) == 0 ||
	    vector_push(&update->releasing, segment, err);
}

bool
cleaner_find_room(struct cleaner *cleaner, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	struct log_writer *log = &fs->update->log;

	fs->update->releasing.count = 0;
	if (!seguse_scan(fs, offer_if_empty, cleaner, err))
		return false;
	if (!bitmap_test(&fs->update->available, log->next_segment))
		log->next_segment = next_available(fs, log->segment);
	return true;
}

bool
cleaner_end_step(struct cleaner *cleaner, struct fsimg_error *err)
{
	return stage_checkpoint(&cleaner->fs->vol, err) &&
	    move_checksums_test(&cleaner->checksums, err) &&
	    cleaner->mover->commit(cleaner->mover->context, err) && cleaner_find_room(cleaner, err);
}

bool
cleaner_open(struct cleaner *cleaner, struct lfs *fs, struct mover *mover, struct fsimg_error *err)
{
	*cleaner = (struct cleaner){
	    .fs = fs, .mover = mover, .watcher = {cleaner, note_placed, note_left}};
	if (!move_checksums_open(&cleaner->checksums, fs, err) || !lfs_begin_changes(fs, err))
		return false;
	fs->update->watcher = &cleaner->watcher;
	fs->update->releases_empty = true;
	fs->update->log.flags |= SS_CLEAN;
	return lfs_recount(fs, err) && segment_owners_load(&cleaner->owners, fs, err) &&
	    cleaner_find_room(cleaner, err);
}

void
cleaner_close(struct cleaner *cleaner)
{
	move_checksums_close(&cleaner->checksums);
	segment_owners_free(&cleaner->owners);
	stage_discard(&cleaner->fs->vol);
	lfs_end_changes(cleaner->fs);
}

bool
cleaner_is_stuck(struct fsimg_error *err)
{
	return fail_advising(err, FSIMG_NO_SPACE, FSIMG_ADVISE_CHANGE_COPY,
	    "there is too little free space for any step that would survive a power cut");
}

/* Each segment may waste a block at its end, and starts a summary and an inode block. */
static uint64_t
usable_bytes(const struct lfs *fs, uint64_t start_addr, uint64_t segment)
{
	return sub_capped(addr_offset(&fs->vol, segment_end(fs, segment) - start_addr),
	    fs->vol.block_bytes + fs->summary_bytes + fs->inode_block_bytes);
}

uint64_t
segment_fill(const struct lfs *fs, uint64_t segment)
{
	return usable_bytes(fs, segment_log_start(fs, segment), segment) + fs->vol.block_bytes / 2;
}

uint64_t
segment_capacity(const struct lfs *fs)
{
	return max_u64(
	    usable_bytes(fs, segment_start(fs, 1) + fs->pad_addrs, 1), fs->vol.block_bytes);
}

uint64_t
cleaner_room(const struct cleaner *cleaner)
{
	const struct lfs *fs = cleaner->fs;
	const struct lfs_update *update = fs->update;
	uint64_t room = usable_bytes(fs, update->log.addr, update->log.segment),
		 count = fs->segment_count;

	for (uint64_t segment = 0;
	     (segment = bitmap_find(&update->available, segment, count, true)) < count; segment++)
		room += usable_bytes(fs, segment_log_start(fs, segment), segment);
	return room;
}

uint64_t
checkpoint_bytes(const struct lfs *fs, uint64_t inodes, uint64_t segments)
{
	const struct volume *vol = &fs->vol;
	uint64_t all = ifile_inode(fs)->size / vol->block_bytes;
	uint64_t entry_blocks = min_u64(inodes, all - fs->entries_lbn);

	/* Each block that moves may touch the account of another segment. */
	uint64_t blocks =
	    1 + entry_blocks + min_u64(fs->sb.segtabsz, 2 * (segments + entry_blocks + 2));
	uint64_t indirect = all <= DIRECT_BLOCKS
	    ? 0
	    : min_u64(blocks * INDIRECT_LEVELS, 2 * (all / vol->pointers_per_block) + 1);

	return (blocks + indirect) * vol->block_bytes + vol->inode_bytes;
}

/* The most that flushing the stage, and a checkpoint, can take. */
static uint64_t
room_needed(const struct lfs *fs, const struct load *load)
{
	const struct volume *vol = &fs->vol;
	uint64_t files = vol->stage.files.count,
		 blocks =
		     (vol->stage.bytes - files * sizeof(struct staged_file)) / vol->block_bytes;
	uint64_t touched =
	    load->segments + files + (blocks - load->blocks) + fs->update->releasing.count;
	uint64_t ifile_bytes = checkpoint_bytes(fs, load->entry_blocks.count + 1, touched);
	uint64_t described =
	    (blocks + ifile_bytes / vol->block_bytes + files) * vol->pointer_bytes +
	    2 * files * finfo_record.size_bytes[fs->how.layout];
	uint64_t summaries = described / (fs->summary_bytes * 3 / 4);

	return load->block_bytes + (blocks - load->blocks) * vol->block_bytes +
	    files * vol->inode_bytes + ifile_bytes +
	    summaries * (fs->summary_bytes + fs->inode_block_bytes);
}

static struct inode *
stage_mover(struct lfs *fs, const struct inode *inode, struct load *load, struct fsimg_error *err)
{
	struct inode *staged = staged_inode(&fs->vol, inode->inumber);

	if (staged != NULL)
		return staged;
	if (map_add(&load->entry_blocks, (uint64_t)ifile_entry_place(fs, inode->inumber).lbn,
		err) == NULL)
		return NULL;
	return stage_inode_as(&fs->vol, inode, err);
}

static bool
stage_owner(const struct cleaner *cleaner, const struct segment_owner *owner, uint64_t segment,
    struct load *load, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	struct volume *vol = &fs->vol;
	struct block_cursor cursor;
	enum block_event event;
	struct block block;
	struct inode inode;

	if (!inode_read(vol, owner->ino, &inode, err))
		return false;
	if (segment_of(fs, lfs_addrs(fs, inode.disk_offset)) == segment &&
	    stage_mover(fs, &inode, load, err) == NULL)
		return false;
	block_cursor_range(&cursor, vol, &inode, owner->start_lbn, owner->end_lbn);
	while ((event = block_next(&cursor, &block)) == BLOCK_FOUND) {
		if (segment_of(fs, block.addr) != segment ||
		    staged_data(vol, inode.inumber, block.lbn) != NULL)
			continue;

		struct inode *staged = stage_mover(fs, &inode, load, err);
		uint8_t *data =
		    staged == NULL ? NULL : stage_block(vol, staged, block.lbn, true, err);

		if (data == NULL)
			return false;
		if (cleaner->clears_slack)
			slack_clear(vol, staged, &block, data);
		load->blocks++;
		load->block_bytes += block.size_bytes;
	}
	if (event == BLOCK_LOST)
		*err = cursor.why;
	return event == BLOCK_END;
}

static bool
stage_victim(struct cleaner *cleaner, uint64_t segment, struct load *load, struct fsimg_error *err)
{
	const owner_list *list = segment_owners_of(&cleaner->owners, segment);

	load->segments++;
	for (size_t i = 0; list != NULL && i < list->count; i++) {
		if (!stage_owner(cleaner, &list->items[i], segment, load, err))
			return false;
	}
	return true;
}

/* Drops the staged files. The Ifile stays, since it may hold corrected accounts. */
static void
unstage_files(struct volume *vol)
{
	for (size_t i = 0; i < vol->stage.order.count; i++) {
		if (vol->stage.order.items[i] != IFILE_INO)
			stage_forget(vol, vol->stage.order.items[i]);
	}
}

/* Stages up to `*count` victims. If one of them does not fit, it is staged but not counted. */
static bool
stage_victims(struct cleaner *cleaner, const segment_list *victims, size_t *count, bool in_place,
    bool *overfull, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	uint64_t room = cleaner_room(cleaner);
	struct load load = {0};
	size_t staged = 0;
	bool ok = true;

	*overfull = false;
	while (ok && !*overfull && staged < *count &&
	    (staged == 0 || fs->vol.stage.bytes < STEP_BYTES)) {
		ok = stage_victim(cleaner, victims->items[staged], &load, err);
		*overfull = !in_place && room_needed(fs, &load) > room;
		staged += !*overfull;
	}
	*count = staged;
	map_free(&load.entry_blocks);
	return ok;
}

bool
stage_segment(struct lfs *fs, uint64_t segment, bool *fits, struct fsimg_error *err)
{
	struct log_writer *log = &fs->update->log;
	struct cleaner cleaner = {.fs = fs};
	struct load load = {0};

	*fits = false;
	if (log->next_segment == NO_SEGMENT)
		return true;

	bool ok = (segment != log->segment || log_jump(log, log->next_segment, err)) &&
	    segment_owners_load(&cleaner.owners, fs, err) &&
	    stage_victim(&cleaner, segment, &load, err);

	/* One more, for the checkpoint to name as the next. */
	*fits = ok && room_needed(fs, &load) + segment_bytes(fs) <= cleaner_room(&cleaner);
	segment_owners_free(&cleaner.owners);
	map_free(&load.entry_blocks);
	return ok;
}

/* Gives up the old places of a staged file, so that they can be overwritten before it is put. */
static bool
cut_loose(struct lfs *fs, struct staged_file *file, struct fsimg_error *err)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&file->blocks, &at)) != NULL;) {
		struct block *old = &((struct staged_block *)entry->pointer)->old, was = *old;

		old->addr = 0;
		if (!lfs_release_bytes(fs, was.addr, was.size_bytes, err))
			return false;
	}
	if (file->inode.inumber != IFILE_INO) {
		struct ifile_entry unwritten = entry_in_use(&file->inode, ADDR_UNWRITTEN);

		return inode_map_set(fs, file->inode.inumber, &unwritten, err);
	}

	uint64_t addr = fs->sb.idaddr;

	fs->sb.idaddr = 0;
	return lfs_release_bytes(fs, addr, fs->vol.inode_bytes, err);
}

/* On a scratch copy the victims themselves are the room: all that they hold is in memory. */
static bool
vacate_in_place(
    struct cleaner *cleaner, const segment_list *victims, size_t *vacated, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	struct volume *vol = &fs->vol;
	bool overfull;

	*vacated = victims->count;
	if (!stage_victims(cleaner, victims, vacated, true, &overfull, err))
		return false;

	/* With the whole Ifile staged, its map holds still while the accounts change. */
	if (!ifile_stage_whole(fs, err))
		return false;

	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&vol->stage.files, &at)) != NULL;) {
		if (!cut_loose(fs, entry->pointer, err))
			return false;
	}
	return move_checksums_test(&cleaner->checksums, err) && cleaner_find_room(cleaner, err) &&
	    cleaner_end_step(cleaner, err);
}

bool
cleaner_vacate(
    struct cleaner *cleaner, const segment_list *victims, size_t *vacated, struct fsimg_error *err)
{
	struct volume *vol = &cleaner->fs->vol;
	bool overfull = true;

	for (*vacated = victims->count; overfull && *vacated > 0;) {
		if (!stage_victims(cleaner, victims, vacated, false, &overfull, err))
			return false;
		if (overfull)
			unstage_files(vol);
	}
	if (*vacated > 0)
		return cleaner_end_step(cleaner, err);
	return !cleaner->is_scratch_copy || victims->count == 0 ||
	    vacate_in_place(cleaner, victims, vacated, err);
}
