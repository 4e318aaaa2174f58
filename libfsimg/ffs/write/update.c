#include "ffs/write/update.h"

#include "ffs/inodes.h"
#include "ffs/recovery_block.h"
#include "ffs/super.h"
#include "ffs/wapbl/wapbl.h"
#include "ffs/write/accounts.h"
#include "ffs/write/alloc.h"
#include "ufs/stage.h"

static struct frag_run
run_of(const struct ffs *fs, const struct block *block)
{
	return (struct frag_run){block->addr, block->size_bytes / fs->sb.fsize};
}

void
ffs_steer(struct ffs *fs, uint64_t ino, uint64_t addr)
{
	fs->update->steered_ino = ino;
	fs->update->steered_addr = addr;
}

/* A block stays where it is if it still fits there. The old run has been released. */
static bool
choose_run(struct ffs *fs, const struct inode *owner, const struct block *block,
    struct frag_run *run, struct fsimg_error *err)
{
	bool steered = owner->inumber == fs->update->steered_ino, is_free;

	run->addr = steered ? fs->update->steered_addr : block->addr;
	if (!ffs_run_is_free(fs, *run, &is_free, err))
		return false;
	if (is_free)
		return true;
	return (steered || ffs_block_preference(fs, owner, block->lbn, &run->addr, err)) &&
	    ffs_find_run(fs, run, err);
}

static bool
place_block(struct ffs *fs, const struct inode *owner, const struct block *old, struct block *new,
    struct fsimg_error *err)
{
	struct frag_run was = run_of(fs, old), run = run_of(fs, new);
	bool steered = owner->inumber == fs->update->steered_ino;

	new->addr = old->addr;
	if (!steered && was.count == run.count && ffs_run_is_data(&fs->sb, was))
		return true;
	if (!ffs_run_release(fs, was, err) || !choose_run(fs, owner, new, &run, err) ||
	    !ffs_run_take(fs, run, err))
		return false;
	if (steered)
		fs->update->steered_addr = run.addr + run.count;
	new->addr = run.addr;
	return true;
}

static bool
put_block(struct volume *vol, const struct inode *owner, const struct block *old, struct block *new,
    const uint8_t *data, struct fsimg_error *err)
{
	return place_block(ffs_of(vol), owner, old, new, err) &&
	    device_write(vol->dev, data, new->size_bytes, addr_offset(vol, new->addr), err);
}

static bool
free_block(struct volume *vol, const struct block *block, struct fsimg_error *err)
{
	return ffs_run_release(ffs_of(vol), run_of(ffs_of(vol), block), err);
}

static bool
new_inode(struct volume *vol, uint64_t parent_ino, struct inode *inode, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	bool directory = inode_is_directory(inode);
	uint8_t raw[MAX_INODE_BYTES];
	struct inode was;
	uint64_t ino;

	if (!ffs_find_inode(fs, parent_ino, directory, &ino, err) ||
	    !ffs_inode_take(fs, ino, directory, err) || !ffs_slot_read(fs, ino, raw, &was, err))
		return false;
	if (was.mode != 0)
		return fail(
		    err, FSIMG_DAMAGED, "inode %" PRIu64 " is marked free, and yet in use", ino);

	uint8_t *streak = &fs->update->streaks[ino / fs->sb.ipg];

	*streak = (uint8_t)(directory ? min_u64(*streak + 1U, UINT8_MAX) : sub_capped(*streak, 1));
	inode->inumber = ino;
	inode->disk_offset = was.disk_offset;
	inode->gen =
	    was.gen == 0 || was.gen == UINT32_MAX ? ffs_first_generation(fs, ino) : was.gen + 1;
	return true;
}

/* A repair may put an inode, such as the root, that it never asked for. */
static bool
make_ready(struct ffs *fs, const struct inode *inode, struct fsimg_error *err)
{
	uint64_t ready;

	return group_inodes_ready(fs, inode->inumber / fs->sb.ipg, &ready, err) &&
	    (inode->inumber % fs->sb.ipg < ready ||
		ffs_inode_take(fs, inode->inumber, inode_is_directory(inode), err));
}

static bool
put_inode(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	struct ffs_update *update = fs->update;
	uint8_t raw[MAX_INODE_BYTES];
	struct inode was;

	if (inode->inumber >= vol->inode_limit)
		return fail(
		    err, FSIMG_INVALID, "inode %" PRIu64 " is out of range", inode->inumber);
	if (vol->inode_layout == INODE_43BSD &&
	    (inode->uid > UINT16_MAX || inode->gid > UINT16_MAX))
		return fail(
		    err, FSIMG_LIMIT, "a 4.3BSD inode holds no user or group above %d", UINT16_MAX);
	if (!make_ready(fs, inode, err) || !ffs_slot_read(fs, inode->inumber, raw, &was, err))
		return false;
	if (update->purpose != FFS_REPAIR &&
	    !(quota_charge(fs, fs->sb.quotafile, update->usage_changes, &was, -1, err) &&
		quota_charge(fs, fs->sb.quotafile, update->usage_changes, inode, 1, err)))
		return false;
	if (was.mode == 0 || inode->mode == 0)
		memset(raw, 0, sizeof(raw));
	ffs_inode_encode(fs, inode, raw);
	return device_write(vol->dev, raw, vol->inode_bytes, was.disk_offset, err);
}

/* As with the kernels, it keeps the time: the only sign that its blocks were ever in use. */
static bool
free_inode(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	const struct inode freed = {
	    .inumber = inode->inumber, .gen = inode->gen, .mtime = vol->now, .ctime = vol->now};

	return put_inode(vol, &freed, err) &&
	    ffs_inode_release(ffs_of(vol), inode->inumber, inode_is_directory(inode), err);
}

bool
ffs_primary_write(struct ffs *fs, struct fsimg_error *err)
{
	struct ffs_super *sb = &fs->sb;

	/* FreeBSD would trust a soft updates journal that bears the same mount time. */
	if (ffs_has_softdep_journal(fs))
		sb->mtime = later_time(&fs->vol, sb->mtime);
	sb->time = fs->vol.now;
	sb->fmod = 0;
	sb->sblockloc = fs->primary_offset;
	return (fs->primary_fault == NULL || ffs_recovery_block_write(fs, err)) &&
	    ffs_super_write(fs, fs->primary_offset, err);
}

/* No kernel refreshes a backup, so one that named the journal or the snapshots would mislead. */
bool
ffs_backups_write(const struct ffs *fs, struct fsimg_error *err)
{
	struct ffs plain = *fs;

	plain.sb.journal_version = plain.sb.journal_location = plain.sb.journal_flags = 0;
	memset(plain.sb.journallocs, 0, sizeof(plain.sb.journallocs));
	memset(plain.sb.snapinum, 0, sizeof(plain.sb.snapinum));
	for (uint64_t group = 0; group < fs->sb.ncg; group++) {
		if (!ffs_super_write(&plain, group_super_offset(&fs->sb, group), err))
			return false;
	}
	return true;
}

bool
ffs_clear(const struct ffs *fs, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	uint64_t end = offset + length;
	uint8_t raw[MAX_BLOCK_BYTES];

	for (uint64_t at = offset, here; (at = device_next_data(fs->vol.uncached, at)) < end;
	     at += here) {
		here = min_u64(end - at, sizeof(raw) - at % sizeof(raw));
		if (!device_read(fs->vol.uncached, raw, here, at, err) ||
		    (!all_zero(raw, here) && !device_zero(fs->vol.dev, here, at, err)))
			return false;
	}
	return true;
}

static bool
checkpoint(struct volume *vol, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);

	for (unsigned kind = 0; kind < QUOTA_KINDS; kind++) {
		if (!quota_apply(fs, kind, &fs->update->usage_changes[kind], err))
			return false;
		quota_usage_free(&fs->update->usage_changes[kind]);
	}
	return stage_flush(vol, err) && ffs_groups_flush(fs, err) && ffs_primary_write(fs, err);
}

static bool
may_change(struct ffs *fs, enum ffs_purpose purpose, struct fsimg_error *err)
{
	if (fs->vol.dev->size_bytes < fs->vol.size_bytes)
		return fail(err, FSIMG_UNREADABLE, "the image ends before the volume does");
	if (wapbl_is_active(fs))
		return fail(
		    err, FSIMG_BUSY, "the journal has not been replayed; run roll-forward first");
	if (fs->sb.snapinum[0] == 0)
		return true;
	if (purpose == FFS_EDIT)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_DROP_SNAPSHOTS,
		    "the volume has snapshots (the first is inode %" PRIu64
		    "), which a change would corrupt",
		    fs->sb.snapinum[0]);
	note_advising(&fs->vol.listener, ADVICE(FSIMG_ADVISE_DROP_SNAPSHOTS),
	    "the volume has snapshots, and these changes are not copied into them, so they may "
	    "show through");
	return true;
}

bool
ffs_begin_changes(struct ffs *fs, enum ffs_purpose purpose, struct fsimg_error *err)
{
	static const struct write_ops ops = {.put_block = put_block,
	    .free_block = free_block,
	    .new_inode = new_inode,
	    .put_inode = put_inode,
	    .free_inode = free_inode,
	    .checkpoint = checkpoint};

	if (fs->update != NULL)
		return true;

	struct ffs_update *update =
	    may_change(fs, purpose, err) ? allocate(1, sizeof(*update), err) : NULL;

	if (update == NULL)
		return false;
	update->purpose = purpose;
	if ((update->counts = ffs_summary_read(fs, err)) == NULL ||
	    (update->streaks = allocate(fs->sb.ncg, 1, err)) == NULL) {
		ffs_update_free(update);
		return false;
	}
	fs->sb.cstotal = (struct ffs_counts){0};
	for (uint64_t i = 0; i < fs->sb.ncg; i++)
		ffs_counts_add(&fs->sb.cstotal, &update->counts[i]);
	fs->update = update;
	fs->vol.write = &ops;
	return true;
}

void
ffs_update_free(struct ffs_update *update)
{
	if (update == NULL)
		return;
	ffs_groups_forget(update);
	for (unsigned kind = 0; kind < QUOTA_KINDS; kind++)
		quota_usage_free(&update->usage_changes[kind]);
	free(update->counts);
	free(update->streaks);
	free(update);
}
