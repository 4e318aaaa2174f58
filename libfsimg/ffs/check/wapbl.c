/* The WAPBL journal, and the nameless file that holds it. */
#include "ffs/check/check.h"
#include "ffs/wapbl/place.h"
#include "ffs/wapbl/replay.h"
#include "ffs/write/update.h"
#include "io/device/overlay.h"
#include "ufs/change.h"

#define UNKNOWN_JOURNAL 1 /* as the value of a finding */

/* Until the replay, the disk is meant to be inconsistent. What matters is the state after it. */
static bool
view_replayed(struct check *check, struct fsimg_error *err)
{
	struct ffs_check *state = ffs_check_of(check);
	const struct ffs *on_disk = state->on_disk;
	struct fsimg_listener quiet = on_disk->vol.listener;
	struct ffs_replay result;

	quiet.note = NULL;
	state->overlay = overlay_open(on_disk->vol.uncached, err);

	struct ffs *view =
	    state->overlay == NULL ? NULL : ffs_new(state->overlay, &on_disk->origin, &quiet, err);

	if (view == NULL)
		return false;
	check->vol = &view->vol;
	view->sb = on_disk->sb;
	view->dialect = on_disk->dialect;
	return ffs_roll_forward(view, &result, err) || fsimg_is_loss(err);
}

bool
ffs_check_wapbl(struct check *check, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);
	struct ffs_replay survey;

	if (!wapbl_is_active(fs))
		return true;
	if (ffs_replay_survey(fs, &survey, err)) {
		check_report(check, (struct finding){.problem = FFS_PROBLEM(FFS_JOURNAL_PENDING)},
		    "the journal has not been replayed: it holds %" PRIu64 " bytes of metadata",
		    survey.bytes);
		return view_replayed(check, err);
	}
	if (fsimg_is_loss(err))
		check_report(check,
		    (struct finding){FFS_PROBLEM(FFS_JOURNAL_DAMAGED), .lost = true},
		    "%s; the latest changes may be lost", err->message);
	return fsimg_is_loss(err);
}

/* The survey reads the records' headers only. What has gone home before a bad sector stays. */
bool
ffs_fix_by_replay(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs_replay result;

	if (ffs_roll_forward(ffs_check_of(check)->on_disk, &result, err))
		return true;
	finding->lost = true;
	finding->action = "replay the journal as far as it can be read, and give up the rest";
	return err->code == FSIMG_UNREADABLE && ffs_fix_wapbl_damaged(check, finding, err);
}

bool
ffs_fix_wapbl_damaged(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_check_of(check)->on_disk;

	(void)finding;
	fs->sb.flags &= ~(uint64_t)FS_DOWAPBL;
	return ffs_primary_write(fs, err);
}

/* Where the superblock does not name it, the mode too must be a journal's. */
static bool
is_journal_file(const struct ffs *fs, const struct inode *inode)
{
	return (inode->flags & FSIMG_SF_LOG) != 0 &&
	    (inode->inumber == wapbl_ino(fs) || inode->mode == inode_mode(FSIMG_REGULAR, 0));
}

bool
ffs_check_wapbl_inode(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	struct ffs_check *state = ffs_check_of(check);
	const struct ffs *fs = ffs_of(check->vol);

	if (inode->ctime > state->newest_ctime)
		state->newest_ctime = inode->ctime;
	if (!is_journal_file(fs, inode))
		return true;
	if (inode->inumber != wapbl_ino(fs))
		state->unknown_journal_ino = inode->inumber;
	return check_exempt(check, inode->inumber, err);
}

/* At the one in a file; or if `ino` is 0, at one that fills the room after the volume. */
static bool
point_at_journal(struct volume *vol, struct ffs_super *sb, uint64_t ino, struct fsimg_error *err)
{
	struct inode file = {
	    .db = {sb->size}, .size = sub_capped(vol->dev->size_bytes, vol->size_bytes)};

	if (ino != 0 && !inode_read(vol, ino, &file, err))
		return false;
	wapbl_point(sb, file.db[0], file.size, ino);
	sb->flags |= FS_DOWAPBL;
	return true;
}

/* Only the header of `log` is of use afterwards. */
static bool
open_unknown(const struct check *check, uint64_t ino, struct wapbl *log)
{
	struct ffs trial = *ffs_of(check->vol);
	struct fsimg_error ignored;

	return point_at_journal(check->vol, &trial.sb, ino, &ignored) &&
	    wapbl_open(&trial, log, &ignored);
}

/*
 * A backup superblock knows of no journal. An unmount empties the log, but another system's fsck
 * need not, so it must also be no older than any file.
 */
static bool
awaits_replay(const struct check *check, const struct wapbl *log)
{
	const struct ffs *fs = ffs_of(check->vol);

	return !ffs_has_wapbl(fs) && ffs_dialects[fs->dialect].has_wapbl &&
	    fs->how.layout != FFS_OLD && log->header.head != log->header.tail &&
	    log->header.time >= ffs_check_of(check)->newest_ctime;
}

bool
ffs_fix_wapbl_forgotten(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);

	return point_at_journal(check->vol, &fs->sb, finding->ino, err) &&
	    ffs_primary_write(fs, err);
}

/* The kernel writes the log by disk address, so the file must own every sector of it. */
static void
check_known_journal(struct check *check)
{
	const struct ffs *fs = ffs_of(check->vol);
	uint64_t ino = wapbl_ino(fs), unit = wapbl_locator(fs, JOURNAL_UNIT);
	uint64_t at = mul_capped(wapbl_locator(fs, JOURNAL_START), unit);
	uint64_t end = add_capped(at, mul_capped(wapbl_locator(fs, JOURNAL_COUNT), unit));
	const struct check_node *node = check_node(check, ino);

	if (ino == 0)
		return;
	for (size_t i = 0; i < check->claims.count; i++) {
		const struct claim *claim = &check->claims.items[i];

		if (claim->ino == ino && claim->lbn >= 0 &&
		    addr_offset(check->vol, claim->addr) == at)
			at += claim->size_bytes;
	}
	if (node == NULL || (node->flags & NODE_EXEMPT) == 0 || at < end)
		check_report(check, (struct finding){FFS_PROBLEM(FFS_JOURNAL_FILE), .where = ino},
		    "inode %" PRIu64 " does not hold the journal, as the superblock says it does",
		    ino);
}

void
ffs_check_wapbl_file(struct check *check)
{
	uint64_t ino = ffs_check_of(check)->unknown_journal_ino;
	struct wapbl log;

	check_known_journal(check);
	if (ino == 0) {
		if (open_unknown(check, 0, &log) && awaits_replay(check, &log))
			check_report(check,
			    (struct finding){.problem = FFS_PROBLEM(FFS_JOURNAL_FORGOTTEN)},
			    "a journal follows the volume, and the superblock does not know of it");
	} else if (open_unknown(check, ino, &log)) {
		check_report(check,
		    (struct finding){FFS_PROBLEM(awaits_replay(check, &log) ? FFS_JOURNAL_FORGOTTEN
									    : FFS_JOURNAL_FILE),
			.ino = ino},
		    "it holds a journal that the superblock does not know");
	} else {
		check_report(check,
		    (struct finding){FFS_PROBLEM(FFS_JOURNAL_FILE), .lost = true, .where = ino,
			.value = UNKNOWN_JOURNAL},
		    "inode %" PRIu64 " holds a journal that the superblock does not know, and that "
		    "cannot be read; the latest changes may be lost",
		    ino);
	}
}

bool
ffs_fix_wapbl_file(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);
	struct inode *file =
	    stage_inode(check->vol, finding->ino != 0 ? finding->ino : finding->where, err);

	if (file == NULL ? err->code != FSIMG_NOT_FOUND
			 : is_journal_file(fs, file) && !file_destroy(check->vol, file, err))
		return false;
	if (finding->ino == 0 && finding->value != UNKNOWN_JOURNAL) {
		fs->sb.journal_location = 0;
		memset(fs->sb.journallocs, 0, sizeof(fs->sb.journallocs));
	}
	return true;
}
