/*
 * Writing a checkpoint. The Ifile describes the segments that it lands in, so it goes in three
 * steps: stage every block that placing it will touch; rehearse the placing, which settles the
 * accounts and the pointers; then write the blocks where the rehearsal put them.
 */
#include "lfs/accounts.h"
#include "lfs/super.h"
#include "lfs/write/ifile.h"
#include "lfs/write/inode_map.h"
#include "lfs/write/update.h"
#include "ufs/stage.h"

struct checkpoint {
	struct lfs *fs;
	struct staged_file *ifile;
	lbn_list lbns;
	struct cleaner_info info;
	struct segment_totals totals;

	const struct log_owner *accountant;
	VECTOR(uint64_t) nexts; /* as the rehearsal chose them */
	size_t nexts_used;
};

static const struct staged_block *
block_of(const struct checkpoint *cp, size_t index)
{
	return map_find(&cp->ifile->blocks, (uint64_t)cp->lbns.items[index])->pointer;
}

static bool
stage_seguse(struct lfs *fs, uint64_t segment, struct fsimg_error *err)
{
	return segment >= fs->segment_count ||
	    ifile_stage(fs, seguse_place(fs, segment), err) != NULL;
}

/* The segments that the log may pass through while it takes so many blocks, and a few more. */
static bool
stage_destinations(struct lfs *fs, uint64_t blocks, struct fsimg_error *err)
{
	const struct log_writer *log = &fs->update->log;
	uint64_t room = sub_capped(segment_bytes(fs), 2 * LFS_PAD_BYTES + fs->vol.block_bytes);
	uint64_t ahead = blocks / max_u64(room / (fs->vol.block_bytes + fs->summary_bytes), 1) + 2;
	bool ok = stage_seguse(fs, log->segment, err);

	for (uint64_t next = log->next_segment; ok && next != NO_SEGMENT && ahead-- > 0;
	     next = next_available(fs, next))
		ok = stage_seguse(fs, next, err);
	return ok;
}

static bool
stage_all_touched(struct checkpoint *cp, struct fsimg_error *err)
{
	struct lfs *fs = cp->fs;
	bool ok = ifile_stage(fs, (struct ifile_place){0, 0}, err) != NULL &&
	    stage_seguse(fs, segment_of(fs, fs->sb.idaddr), err);

	for (size_t i = 0; ok && i < fs->update->releasing.count; i++)
		ok = stage_seguse(fs, fs->update->releasing.items[i], err);
	cp->ifile = staged_file(&fs->vol, IFILE_INO);
	while (ok && cp->lbns.count < cp->ifile->blocks.count) {
		ok = staged_lbns(&fs->vol, cp->ifile, &cp->lbns, err) &&
		    stage_destinations(fs, cp->lbns.count + 1, err);
		for (size_t i = 0; ok && i < cp->lbns.count; i++) {
			if (block_of(cp, i)->old.addr != 0)
				ok = stage_seguse(
				    fs, segment_of(fs, block_of(cp, i)->old.addr), err);
		}
	}
	return ok;
}

/* Places the Ifile, and in a rehearsal also accounts for it. */
static bool
place_ifile(struct checkpoint *cp, struct fsimg_error *err)
{
	struct lfs *fs = cp->fs;
	struct log_writer *log = &fs->update->log;
	struct inode *inode = &cp->ifile->inode;

	for (size_t i = 0; i < cp->lbns.count; i++) {
		const struct staged_block *staged = block_of(cp, i);
		struct block block = {cp->lbns.items[i], 0, fs->vol.block_bytes};
		uint8_t *to;

		if (!log_add_block(log, IFILE_INO, inode->gen, &block, &to, err))
			return false;
		if (to != NULL)
			memcpy(to, staged->data, block.size_bytes);
		else if (!lfs_release_bytes(fs, staged->old.addr, block.size_bytes, err) ||
		    !stage_pointer(&fs->vol, inode, block.lbn, block.addr, err) ||
		    !lfs_tell_watcher(fs, IFILE_INO, &block, block.addr, err))
			return false;
	}
	if (log->queue == NULL && !lfs_release_bytes(fs, fs->sb.idaddr, fs->vol.inode_bytes, err))
		return false;
	return log_add_inode(log, inode, &fs->sb.idaddr, err) && log_settle(log, err) &&
	    (log->queue == NULL || lfs_tell_watcher(fs, IFILE_INO, NULL, fs->sb.idaddr, err));
}

static bool
enter_and_remember(void *context, uint64_t segment, uint64_t *next, struct fsimg_error *err)
{
	struct checkpoint *cp = context;

	return cp->accountant->enter(cp->fs, segment, next, err) &&
	    vector_push(&cp->nexts, *next, err);
}

static bool
account(void *context, const struct partial_usage *usage, struct fsimg_error *err)
{
	const struct checkpoint *cp = context;

	return cp->accountant->wrote(cp->fs, usage, err);
}

static bool
enter_as_rehearsed(void *context, uint64_t segment, uint64_t *next, struct fsimg_error *err)
{
	struct checkpoint *cp = context;

	if (cp->nexts_used == cp->nexts.count)
		return fail(err, FSIMG_INVALID,
		    "internal error: segment %" PRIu64 " was not rehearsed", segment);
	*next = cp->nexts.items[cp->nexts_used++];
	return true;
}

/* The old checkpoint may still need these segments, so they do not become available here. */
static bool
release_segments(struct lfs *fs, struct fsimg_error *err)
{
	struct lfs_update *update = fs->update;

	for (size_t i = 0; i < update->releasing.count; i++) {
		uint64_t segment = update->releasing.items[i];
		struct seguse use;

		if (!seguse_get(fs, segment, &use, err))
			return false;
		if (use.nbytes != 0 || segment == update->log.segment)
			continue;
		use.flags &= SEGUSE_SUPERBLOCK;
		if (!seguse_put(fs, segment, &use, err))
			return false;
		if (update->log.next_segment == NO_SEGMENT)
			update->log.next_segment = segment;
	}
	update->releasing.count = 0;
	return true;
}

static bool
add_to_totals(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct checkpoint *cp = context;

	(void)err;
	if (use == NULL)
		return false;
	totals_add(&cp->totals, cp->fs, segment, use);
	if ((use->flags & SEGUSE_DIRTY) == 0 && cp->fs->update->log.next_segment == NO_SEGMENT)
		cp->fs->update->log.next_segment = segment;
	return true;
}

static bool
close_accounts(struct checkpoint *cp, struct fsimg_error *err)
{
	struct lfs *fs = cp->fs;
	struct lfs_super *sb = &fs->sb;
	struct log_writer *log = &fs->update->log;

	if (!release_segments(fs, err) || !seguse_scan(fs, add_to_totals, cp, err))
		return false;
	if (log->next_segment == NO_SEGMENT && segment_of(fs, sb->offset) != log->segment)
		return fail(err, FSIMG_NO_SPACE, "no clean segment would be left");

	/* A volume that had none is no worse off, and must be settled before it can be cleaned. */
	if (log->next_segment == NO_SEGMENT)
		log->next_segment = min_u64(segment_of(fs, sb->nextseg), fs->segment_count - 1);
	if (cp->ifile->blocks.count != cp->lbns.count)
		return fail(
		    err, FSIMG_INVALID, "internal error: the Ifile changed after it was laid out");
	log_record_head(log, sb);
	totals_record(&cp->totals, fs, fs->update->inodes_in_use, sb);
	sb->freehd = cp->info.free_head;
	sb->pflags |= LFS_PF_CLEAN;
	sb->tstamp = fs->vol.now;
	sb->uinodes = 0;
	cp->info.clean = sb->nclean;
	cp->info.dirty = fs->segment_count - sb->nclean;
	cp->info.bfree = sb->bfree;
	cp->info.avail = sb->avail;
	return cleaner_info_put(fs, &cp->info, err);
}

static bool
write_ifile(struct checkpoint *cp, struct fsimg_error *err)
{
	static const struct log_owner rehearsal = {enter_and_remember, account};
	static const struct log_owner performance = {.enter = enter_as_rehearsed};
	struct log_writer *log = &cp->fs->update->log, before = *log;

	cp->accountant = before.owner;
	log->queue = NULL;
	log->owner = &rehearsal;
	log->context = cp;

	bool ok = place_ifile(cp, err) && close_accounts(cp, err);

	*log = before;
	log->owner = &performance;
	log->context = cp;
	ok = ok && place_ifile(cp, err) && log_flush(log, err);
	log->owner = before.owner;
	log->context = before.context;
	return ok;
}

/*
 * What an abandoned change left at the new head must not pass for the log's next partial. Nor must
 * an older one: NetBSD's cleaner tests no serials.
 */
static bool
end_log(struct lfs *fs, struct fsimg_error *err)
{
	static const uint8_t zeros[SECTOR_BYTES];
	uint64_t offset = addr_offset(&fs->vol, fs->sb.offset);
	uint8_t raw[SECTOR_BYTES];
	struct summary summary;

	if (!device_read(fs->vol.uncached, raw, sizeof(raw), offset, err))
		return false;
	record_decode(&summary_record, fs->how, raw, &summary);
	if (summary.magic != SUMMARY_MAGIC)
		return true;
	return device_write(fs->vol.dev, zeros, sizeof(zeros), offset, err);
}

/* The checkpoint that readers have been using is the last to go. */
void
lfs_commit_order(const struct lfs *fs, struct fsimg_range ranges[LFS_CHECKPOINT_SLOTS])
{
	uint64_t second = addr_offset(&fs->vol, fs->sb.sboffs[1]);
	bool on_second = fs->origin.disk_offset == second;

	ranges[!on_second] = (struct fsimg_range){LFS_PAD_BYTES, LFS_SUPER_BYTES};
	ranges[on_second] = (struct fsimg_range){second, LFS_SUPER_BYTES};
}

static bool
write_superblocks(struct lfs *fs, struct fsimg_error *err)
{
	struct fsimg_range slots[LFS_CHECKPOINT_SLOTS];
	struct device *dev = fs->vol.dev;
	uint8_t raw[LFS_SUPER_BYTES];

	memcpy(raw, fs->origin.raw, sizeof(raw));
	lfs_super_encode(&fs->sb, fs->how, raw);
	lfs_commit_order(fs, slots);
	for (size_t i = 0; i < LFS_CHECKPOINT_SLOTS; i++) {
		if (!device_barrier(dev, err) ||
		    !device_write(dev, raw, sizeof(raw), slots[i].offset, err))
			return false;
	}
	return device_barrier(dev, err);
}

bool
lfs_checkpoint(struct volume *vol, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct checkpoint cp = {.fs = fs};
	bool ok = inode_map_link(fs, &cp.info.free_head, &cp.info.free_tail, err) &&
	    stage_all_touched(&cp, err) && write_ifile(&cp, err) && end_log(fs, err) &&
	    write_superblocks(fs, err) && ifile_open(fs, fs->sb.idaddr, err);

	if (ok) {
		stage_discard(vol);
		fs->update->log
		    .serial++; /* the next change, too, is out of a roll-forward's reach */
	}
	free(cp.lbns.items);
	free(cp.nexts.items);
	return ok;
}
