/* Finding the checkpoint and the Ifile again, from what the summaries say. */
#include "lfs/check/check.h"
#include "lfs/log/head.h"
#include "lfs/recover/rebuild.h"
#include "lfs/super.h"
#include "lfs/write/ifile.h"
#include "lfs/write/update.h"
#include "ufs/stage.h"

struct loss_relay {
	struct check *check;
	const struct finding *cause;
};

static void
relay_loss(void *context, const struct fsimg_loss *loss)
{
	const struct loss_relay *relay = context;

	check_report_loss(relay->check, relay->cause, loss);
}

static bool
rebuild(struct check *check, const struct finding *finding, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	struct loss_relay relay = {check, finding};

	return lfs_rebuild_ifile(fs, &(struct fsimg_losses){&relay, relay_loss}, err) &&
	    lfs_begin_repair(check, err) && stage_checkpoint(&fs->vol, err);
}

/* One fix puts both the checkpoint and the Ifile right, whichever finding comes first. */
bool
lfs_fix_ifile(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);

	if (!state->has_new_checkpoint)
		state->has_new_checkpoint = rebuild(check, finding, err);
	return state->has_new_checkpoint;
}

/* The counters stay as they are, for the next rounds to put right. */
bool
lfs_fix_checkpoints(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	uint8_t raw[LFS_SUPER_BYTES];

	if (fs->origin.fault != NULL)
		return fail(err, FSIMG_DAMAGED, "no copy of the superblock is sound");
	if (!open_newest_checkpoint(fs, err) && !fsimg_is_loss(err))
		return false;
	if (fs->vol.outdated)
		return lfs_fix_ifile(check, finding, err);
	lfs_check_of(check)->has_new_checkpoint = true;
	memcpy(raw, fs->origin.raw, sizeof(raw));
	lfs_super_encode(&fs->sb, fs->how, raw);
	return device_write(fs->vol.dev, raw, sizeof(raw), LFS_PAD_BYTES, err) &&
	    device_write(
		fs->vol.dev, raw, sizeof(raw), addr_offset(&fs->vol, fs->sb.sboffs[1]), err);
}

static bool
stop_at_stale(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	(void)err;
	return ino < FSIMG_ROOT_INO || entry == NULL || !has_stale_link(context, entry);
}

bool
lfs_has_stale_links(struct lfs *fs)
{
	struct fsimg_error ignored;

	return !ifile_entry_scan(fs, stop_at_stale, fs, &ignored);
}

static bool
clear_link(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	if (entry == NULL || stop_at_stale(context, ino, entry, err))
		return entry != NULL;

	struct ifile_entry cleared = *entry;

	cleared.nextfree = 0;
	return ifile_entry_put(context, ino, &cleared, err);
}

/* The whole Ifile may have to move, and the log must be left a segment to go on in. */
bool
lfs_clear_stale_links(struct lfs *fs, struct fsimg_error *err)
{
	if (fs->sb.nclean < 2 * div_up(fs->ifile.size, segment_bytes(fs)) + 2 ||
	    !lfs_has_stale_links(fs))
		return true;
	return lfs_begin_changes(fs, err) && ifile_entry_scan(fs, clear_link, fs, err) &&
	    stage_checkpoint(&fs->vol, err);
}
