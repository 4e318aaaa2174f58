/* How FFS plugs into the checker, and what it asks of an inode's slot. */
#include "ffs/check/check.h"

#include "check/guess.h"
#include "check/passes.h"
#include "ffs/features.h"
#include "ffs/group.h"
#include "ffs/inodes.h"
#include "ffs/mark.h"
#include "ffs/old/solaris.h"
#include "ffs/super.h"
#include "ffs/write/update.h"
#include "ufs/stage.h"

#define REVIVED_FILE_PERMISSIONS 0600
#define REVIVED_DIRECTORY_PERMISSIONS 0700

static bool
has_remains(const struct inode *inode)
{
	return inode->nlink != 0 || inode->size != 0 || inode->blocks != 0 ||
	    !all_zero(inode->db, sizeof(inode->db)) || !all_zero(inode->ib, sizeof(inode->ib));
}

static void
check_slot(void *context, uint64_t ino, const uint8_t *raw)
{
	struct check *check = context;
	const struct ffs *fs = ffs_of(check->vol);
	struct inode inode;

	if (ffs_slot_is_free(raw)) {
		inode_decode(check->vol, raw, &inode);
		/* NetBSD panics when it allocates a UFS1 inode that counts blocks. */
		if (has_remains(&inode) || (inode.blocks != 0 && fs->how.layout != FFS_UFS2))
			check_report(check,
			    (struct finding){FFS_PROBLEM(FFS_INODE_MODELESS), .ino = ino},
			    "it has no mode, and yet is not empty (link count %" PRIu64
			    ", size %" PRIu64 ")",
			    inode.nlink, inode.size);
	} else if (!ffs_inode_hash_holds(fs, raw)) {
		check_report(check, (struct finding){FFS_PROBLEM(FFS_INODE_HASH), .ino = ino},
		    "its inode does not match its check hash");
	}
}

static bool
is_marked_used(const struct ffs *fs, uint64_t ino, bool *used, struct fsimg_error *err)
{
	struct group group;
	struct fsimg_error ignored;

	if (!group_init(fs, &group, err))
		return false;
	*used = group_read(fs, &group, ino / fs->sb.ipg, &ignored) &&
	    bitmap_test(&group.used_inodes, ino % fs->sb.ipg);
	group_free(&group);
	return true;
}

static bool
was_directory(const struct check *check, uint64_t ino)
{
	return map_find(&ffs_check_of(check)->found_numbers, ino) != NULL;
}

/* If its links and the map both say that the file is alive, only the mode was lost. */
bool
ffs_fix_modeless(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	uint8_t raw[MAX_INODE_BYTES];
	struct inode inode;
	bool used;

	if (!ffs_slot_read(ffs_of(vol), finding->ino, raw, &inode, err) ||
	    !is_marked_used(ffs_of(vol), finding->ino, &used, err))
		return false;
	inode.mode = inode_mode(FSIMG_REGULAR, 0);

	enum fsimg_type type = guess_type(vol, &inode, FSIMG_UNKNOWN);

	if (!used || inode.nlink == 0 || inode_is_garbage(vol, &inode) ||
	    (type != FSIMG_DIRECTORY && was_directory(check, finding->ino)))
		return vol->write->put_inode(
		    vol, &(struct inode){.inumber = finding->ino, .gen = inode.gen}, err);

	inode.mode = inode_mode(type,
	    type == FSIMG_DIRECTORY ? REVIVED_DIRECTORY_PERMISSIONS : REVIVED_FILE_PERMISSIONS);
	finding->action = "give it a mode that admits only its owner";
	return stage_inode_as(vol, &inode, err) != NULL;
}

/* Another fix may have freed it. */
bool
ffs_fix_inode_hash(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	return stage_inode(check->vol, finding->ino, err) != NULL || err->code == FSIMG_NOT_FOUND;
}

static void
check_mark(struct check *check)
{
	const struct ffs *fs = ffs_of(check->vol);
	struct ffs_super_copy primary;

	ffs_super_read(fs->vol.uncached, fs->primary_offset, &primary);
	if (primary.fault == NULL && ffs_is_marked(&primary.sb))
		check_report(check, (struct finding){FFS_PROBLEM(FFS_HALF_WRITTEN), .lost = true},
		    HALF_WRITTEN);
}

static bool
before(struct check *check, struct fsimg_error *err)
{
	ffs_check_of(check)->on_disk = ffs_of(check->vol);
	ffs_check_primary(check);
	check_mark(check);
	if (!ffs_check_wapbl(check, err) || !ffs_check_quota_files(check, err))
		return false;
	ffs_of(check->vol)->watch_slot = check_slot;
	ffs_of(check->vol)->watcher = check;
	return true;
}

static bool
check_inode(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	ffs_check_file_end(check, inode, FFS_PROBLEM(FFS_FILE_END));
	return ffs_check_acls(check, inode, FFS_PROBLEM(FFS_ACL), err) &&
	    solaris_exempt_companions(check, inode, err) &&
	    ffs_check_wapbl_inode(check, inode, err) && ffs_check_quota_inode(check, inode, err);
}

static const char *
placement_fault(const struct check *check, const struct block *block)
{
	const struct ffs_super *sb = &ffs_of(check->vol)->sb;
	struct frag_run run = {block->addr, block->size_bytes >> sb->fshift};

	if (ffs_run_is_data(sb, run))
		return NULL;
	return run.addr % sb->frag + run.count > sb->frag ? "across the end of a block"
							  : "in the volume's own metadata";
}

/* A slot that cannot be read is no loss if the map has it free, and no directory names it. */
static bool
spare_free_slots(struct check *check, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(check->vol);
	uint64_t loaded = UINT64_MAX;
	bool is_sound = false;
	struct group group;

	if (!group_init(fs, &group, err))
		return false;
	for (size_t i = 0; i < check->findings.count; i++) {
		struct finding *finding = &check->findings.items[i];

		if (finding->problem != SHARED(INODE_UNREADABLE) ||
		    finding->ino == FSIMG_ROOT_INO || check_node(check, finding->ino)->parent != 0)
			continue;
		if (loaded != finding->ino / fs->sb.ipg) {
			loaded = finding->ino / fs->sb.ipg;
			is_sound = group_read_sound(fs, &group, loaded, err);
		}
		finding->lost =
		    !is_sound || bitmap_test(&group.used_inodes, finding->ino % fs->sb.ipg);
	}
	group_free(&group);
	return true;
}

/* The accounts of a truncated image cannot be known. */
static bool
after(struct check *check, struct fsimg_error *err)
{
	ffs_of(check->vol)->watch_slot = NULL;
	if (check->vol->dev->size_bytes < check->vol->size_bytes)
		return true;
	ffs_excuse_block_counts(check);
	ffs_check_backups(check);
	ffs_check_wapbl_file(check);
	return spare_free_slots(check, err) && ffs_find_directories(check, err) &&
	    ffs_check_groups(check, err) && ffs_check_quotas(check, err);
}

static void
release(struct check *check)
{
	struct ffs_check *state = ffs_check_of(check);

	if (state->on_disk == NULL)
		return;
	if (check->vol != &state->on_disk->vol) {
		volume_close(check->vol);
		check->vol = &state->on_disk->vol;
	}
	state->on_disk->watch_slot = NULL;
	device_close(state->overlay);
	free(state->counts);
	free(state->found_directories.items);
	map_free(&state->found_numbers);
	for (unsigned kind = 0; kind < QUOTA_KINDS; kind++)
		quota_usage_free(&state->usage[kind]);
}

static bool
begin_repair(struct check *check, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);

	/* These record work that a kernel had under way, which a full check makes moot. */
	fs->sb.pendingblocks = fs->sb.pendinginodes = fs->sb.sujfree = 0;
	return zero_unreadable(
		   check->vol, addr_offset(check->vol, fs->sb.csaddr), fs->sb.cssize, err) &&
	    ffs_begin_changes(fs, FFS_REPAIR, err);
}

/* No second copy of an inode is kept, but its slot can be made fit to be written. */
static bool
clear_slot(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	return zero_unreadable(check->vol, ffs_inode_offset(ffs_of(check->vol), finding->ino),
	    check->vol->inode_bytes, err);
}

static bool
mark_clean(struct check *check, struct fsimg_error *err)
{
	struct ffs_super *sb = &ffs_of(check->vol)->sb;

	(void)err;
	sb->clean = FS_ISCLEAN;
	sb->flags &= ~(uint64_t)(FS_UNCLEAN | FS_NEEDSFSCK);
	return true;
}

const struct check_ops ffs_check_ops = {
    .problems = {ffs_problems, FFS_PROBLEM_COUNT},
    .state_bytes = sizeof(struct ffs_check),
    .before = before,
    .inode = check_inode,
    .block_fault = placement_fault,
    .after = after,
    .release = release,
    .begin_repair = begin_repair,
    .mark_clean = mark_clean,
    .revive_inode = clear_slot,
};

static bool
exempt_quota_files(struct check *check, struct fsimg_error *err)
{
	struct ffs *fs = ffs_check_of(check)->on_disk = ffs_of(check->vol);

	for (size_t kind = 0; fs->sb.quota_magic == QUOTA_MAGIC && kind < QUOTA_KINDS; kind++) {
		if (!check_exempt(check, fs->sb.quotafile[kind], err))
			return false;
	}
	return true;
}

static bool
exempt_nameless(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	return ffs_check_wapbl_inode(check, inode, err) &&
	    solaris_exempt_companions(check, inode, err);
}

const struct check_ops ffs_reading_ops = {
    .state_bytes = sizeof(struct ffs_check),
    .before = exempt_quota_files,
    .inode = exempt_nameless,
    .after = ffs_find_directories,
    .release = release,
};
