/*
 * The groups get their new number and extent first, so that all that is allocated afterwards lands
 * within them. Then the files leave the end, the summary area and the place of the journal.
 */
#include "ffs/resize/resize.h"

#include "ffs/recovery_block.h"
#include "ffs/resize/evacuate.h"
#include "ffs/resize/plan.h"
#include "ffs/wapbl/place.h"
#include "ffs/write/accounts.h"
#include "ffs/write/update.h"

#define READY_INODE_BLOCKS 2 /* that a new UFS2 group starts with */

static uint64_t
ready_inodes(const struct ffs *fs)
{
	return fs->how.layout == FFS_UFS2 ? min_u64(fs->sb.ipg, READY_INODE_BLOCKS * fs->sb.inopb)
					  : fs->sb.ipg;
}

/* It leaps over the groups that lie in a hole. */
static bool
clear_inode_tables(struct ffs *fs, uint64_t first, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;

	for (uint64_t group = first, data = 0; group < sb->ncg; group++) {
		uint64_t table = ffs_inode_offset(fs, group * sb->ipg);
		uint64_t bytes = ready_inodes(fs) * fs->vol.inode_bytes;

		if (data < table)
			data = device_next_data(fs->vol.uncached, table);
		if (data < table + bytes &&
		    !(progress_count(&fs->vol.listener, "clearing inodes", group, sb->ncg, err) &&
			ffs_clear(fs, bytes, table, err)))
			return false;
	}
	return true;
}

static bool
add_groups(struct ffs *fs, struct group *group, uint64_t first, struct fsimg_error *err)
{
	if (!clear_inode_tables(fs, first, err))
		return false;
	for (uint64_t index = first; index < fs->sb.ncg; index++) {
		group_reset(fs, group, index);
		if (fs->how.layout == FFS_UFS2)
			group->head.initediblk = ready_inodes(fs);
		if (!progress_count(&fs->vol.listener, "writing groups", index, fs->sb.ncg, err) ||
		    !ffs_group_store(fs, group, err))
			return false;
	}
	return true;
}

/* Until the files have left it, the summary area is theirs, and so has no length. */
static bool
resize_groups(struct ffs *fs, const struct ffs_super *new, struct fsimg_error *err)
{
	struct ffs_super *sb = &fs->sb;
	struct frag_run summary = summary_area(sb);
	uint64_t old_groups = sb->ncg;
	struct group group;

	fs->update->defers_summary = true;
	sb->cssize = 0;
	if (!ffs_stretch_release(fs, summary, err) || !ffs_groups_flush(fs, err) ||
	    !group_init(fs, &group, err))
		return false;

	bool ok = group_read_sound(fs, &group, min_u64(old_groups, new->ncg) - 1, err) &&
	    ffs_accounts_resize(fs, new->ncg, err);

	if (ok) {
		ffs_super_set_size(sb, new->size);
		sb->cssize = sb->cgrotor = 0;
		group_fit(fs, &group);
		ok = ffs_group_store(fs, &group, err) && add_groups(fs, &group, old_groups, err);
	}
	group_free(&group);
	return ok;
}

/* Takes a run for the volume's own use, and counts what files have of it. */
static bool
claim(struct ffs *fs, struct frag_run run, uint64_t *owned_frags, struct fsimg_error *err)
{
	uint64_t free_before = ffs_free_frags(&fs->sb, &fs->sb.cstotal);

	if (!ffs_stretch_take(fs, run, err))
		return false;
	*owned_frags = add_capped(
	    *owned_frags, run.count - (free_before - ffs_free_frags(&fs->sb, &fs->sb.cstotal)));
	return true;
}

static bool
make_room(struct ffs *fs, const struct resize_plan *plan, uint64_t old_size, struct mover *mover,
    struct fsimg_error *err)
{
	const struct ffs_super *new = &plan->sb;
	struct zones zones = {{[ZONE_TAIL] = {new->size, sub_capped(old_size, new->size)},
				  [ZONE_SUMMARY] = summary_area(new),
				  [ZONE_JOURNAL] = plan->journal},
	    new->size < old_size ? UINT64_MAX : 0};

	if (new->size > old_size)
		ffs_set_geometry(fs);
	if (!claim(fs, zones.runs[ZONE_SUMMARY], &zones.owned_frags, err) ||
	    !claim(fs, zones.runs[ZONE_JOURNAL], &zones.owned_frags, err) ||
	    !ffs_evacuate(fs, &zones, mover, err))
		return false;
	fs->sb.csaddr = new->csaddr;
	fs->sb.cssize = new->cssize;
	return true;
}

static bool
remove_journal(struct ffs *fs, const struct resize_plan *plan, struct fsimg_error *err)
{
	if (wapbl_ino(fs) == 0)
		note(&fs->vol.listener, "the journal lay after the volume, and %s",
		    plan->journal.count != 0
			? "is made anew inside it"
			: "is removed; NetBSD makes another when it wants one");
	return wapbl_remove(fs, err) && stage_flush(&fs->vol, err);
}

bool
ffs_resize_volume(
    struct volume *vol, uint64_t size_bytes, struct mover *mover, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	struct ffs_super *sb = &fs->sb;
	uint64_t old_size = sb->size, room = size_bytes / sb->fsize;
	uint64_t size = ffs_fitting_size(sb, room);
	enum byte_order journal_order = wapbl_kernel_order(fs);
	struct resize_plan plan;

	if (room >= old_size && size <= old_size)
		return true;

	const char *homeless = ffs_plan_resize(fs, size, &plan);

	if (homeless != NULL)
		return fail(err, FSIMG_NO_SPACE, "at that size, %s would have no place", homeless);
	if (!ffs_begin_changes(fs, FFS_EDIT, err) ||
	    (plan.removes_journal && !remove_journal(fs, &plan, err)) ||
	    !resize_groups(fs, &plan.sb, err) || !make_room(fs, &plan, old_size, mover, err) ||
	    (plan.journal.count != 0 && !wapbl_make_in(fs, plan.journal, journal_order, err)))
		return false;

	/* On an old volume, the two sizes being equal may be the only sign of FreeBSD. */
	if (sb->providersize != 0)
		sb->providersize = sb->sblockactualloc != 0 ? room : size;
	return stage_checkpoint(vol, err) && ffs_summary_write(fs, err) &&
	    ffs_backups_write(fs, err) && ffs_recovery_block_refresh(fs, err);
}
