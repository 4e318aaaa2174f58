/* The fixes of LFS that need no search of the log. */
#include "lfs/check/check.h"
#include "lfs/log/replay.h"
#include "lfs/super.h"
#include "lfs/write/ifile.h"
#include "lfs/write/update.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

/* Our partials must outrank those of a tail that was never committed. */
bool
lfs_begin_repair(struct check *check, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	struct log_tail tail;

	if (!lfs_find_tail(fs, WHOLE_LOG, &tail, err) || !lfs_begin_changes(fs, err))
		return false;

	/* The recount raises it above every partial in use. */
	fs->update->log.serial = tail.last_serial < SERIAL_LIMIT ? tail.last_serial + 1 : 1;
	return lfs_recount(fs, err);
}

/* The segments of inodes that have come back must be dirty before anything is appended. */
bool
lfs_end_repair(struct check *check, struct fsimg_error *err)
{
	if (lfs_check_of(check)->revived.count > 0 &&
	    !(lfs_complete_revived(check, err) && lfs_recount(lfs_of(check->vol), err)))
		return false;
	return stage_checkpoint(check->vol, err);
}

bool
lfs_fix_superblock(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	uint64_t addr = lfs_addrs(fs, finding->where), segment = segment_of(fs, addr);

	if (finding->where != LFS_PAD_BYTES &&
	    (segment >= fs->segment_count || addr != segment_start(fs, segment)))
		return fail(err, FSIMG_DAMAGED, "no superblock belongs at sector %" PRIu64,
		    finding->where / SECTOR_BYTES);
	return device_write(fs->vol.dev, fs->origin.raw, LFS_SUPER_BYTES, finding->where, err);
}

bool
lfs_fix_outvoted(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	struct lfs_super_copy other;

	lfs_super_read(fs->vol.uncached, finding->where, &other);
	return device_write(fs->vol.dev, other.raw, LFS_SUPER_BYTES, fs->origin.disk_offset, err);
}

bool
lfs_fix_fields(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	(void)finding, (void)err;
	lfs_derive_fields(lfs_of(check->vol), &lfs_of(check->vol)->sb);
	return true;
}

static bool
has_damage(const struct check *check)
{
	for (size_t i = 0; i < check->findings.count; i++) {
		if (check->findings.items[i].problem->kind.severity == FSIMG_DAMAGE)
			return true;
	}
	return false;
}

/* A plain roll-forward trusts the checkpoint that it builds on. */
bool
lfs_fix_by_replay(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct roll_forward result;

	return has_damage(check) ? lfs_fix_ifile(check, finding, err)
				 : lfs_roll_forward(lfs_of(check->vol), WHOLE_LOG, &result, err);
}

/* Putting an inode writes its entry afresh, with its generation as the version. */
bool
lfs_fix_version(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	const struct lfs_check *state = lfs_check_of(check);
	struct inode *inode = stage_inode(check->vol, finding->ino, err);

	if (inode == NULL)
		return false;
	if (inode->gen == 0 || map_find(&state->upheld, finding->ino) != NULL)
		inode->gen = max_u64(map_find(&state->disputes, finding->ino)->number, 1);
	return true;
}

bool
lfs_fix_orphan_mark(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ifile_entry entry;

	if (!ifile_entry_get(lfs_of(check->vol), finding->ino, &entry, err))
		return false;
	entry.nextfree = 0;
	return ifile_entry_put(lfs_of(check->vol), finding->ino, &entry, err);
}

/*
 * A cleaner stops at a segment's first bad summary, but those behind it still speak for their
 * blocks.
 */
static bool
is_vouched_for(struct check *check, const struct inode *inode, int64_t lbn)
{
	const struct log_index *index = &lfs_check_of(check)->index;
	struct lfs *fs = lfs_of(check->vol);
	struct fsimg_error ignored;
	struct block block;
	struct indexed_partial *partial = block_find(check->vol, inode, lbn, &block, &ignored)
	    ? partial_at(index, block.addr)
	    : NULL;

	return partial != NULL && partial_lists_block(index, fs, partial, inode, &block) &&
	    partial_is_sound(index, fs, partial, &ignored);
}

/* The inode, and `value` of its blocks. Another fix of the same round may have freed them. */
bool
lfs_fix_by_rewriting(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);
	bool ok = inode != NULL && lfs_index_log(check, err), is_whole = true;

	for (uint64_t i = 0; ok && i < finding->value && inode_has_blocks(check->vol, inode); i++) {
		int64_t lbn = (int64_t)(finding->where + i);

		is_whole = is_whole && is_vouched_for(check, inode, lbn);
		ok = block_is_past_end(check->vol, inode, lbn) ||
		    stage_block(check->vol, inode, lbn, true, err) != NULL;
	}
	if (ok && is_whole && inode_has_blocks(check->vol, inode))
		finding->lost = false;
	return ok;
}
