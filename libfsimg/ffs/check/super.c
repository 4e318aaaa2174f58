/* The primary superblock, and its backups. */
#include "ffs/super.h"
#include "ffs/check/check.h"
#include "ffs/wapbl/wapbl.h"
#include "ffs/write/update.h"

#define MAX_MINFREE 99
#define USUAL_MINFREE 5

static uint64_t
reachable_bytes(const struct ffs_super *sb)
{
	return sb->bsize * (DIRECT_BLOCKS + sb->nindir * (1 + sb->nindir * (1 + sb->nindir))) - 1;
}

/* Some kernels lower the limit to just under a power of two. Before 4.4BSD there was none. */
static bool
size_limit_is_sound(const struct ffs *fs, uint64_t limit)
{
	uint64_t most = reachable_bytes(&fs->sb);

	return fs->vol.inode_layout == INODE_43BSD || limit == most ||
	    (limit < most && limit >= INT32_MAX && is_power_of_two(limit + 1));
}

/* Puts right the fields that are anybody's choice within a range, and names one that was not. */
static const char *
correct_settings(const struct ffs *fs, struct ffs_super *sb)
{
	const char *field = NULL;

	if (sb->minfree > MAX_MINFREE) {
		sb->minfree = USUAL_MINFREE;
		field = "minfree";
	}
	if (sb->optim > OPTIMISE_SPACE) {
		sb->optim = OPTIMISE_TIME;
		field = "optim";
	}
	if (sb->maxbpg == 0 || sb->maxbpg > INT32_MAX) {
		sb->maxbpg = fs->sb.nindir;
		field = "maxbpg";
	}
	if (!size_limit_is_sound(fs, sb->maxfilesize)) {
		sb->maxfilesize = reachable_bytes(&fs->sb);
		field = "maxfilesize";
	}
	if (fs->how.layout != FFS_OLD && sb->sblockloc != fs->primary_offset) {
		sb->sblockloc = fs->primary_offset;
		field = "sblockloc";
	}
	return field;
}

static bool
is_snapshot(struct ffs *fs, uint64_t ino)
{
	struct inode inode;
	struct fsimg_error why;

	if (!inode_read(&fs->vol, ino, &inode, &why))
		return why.code != FSIMG_NOT_FOUND;
	return inode_type(&inode) == FSIMG_REGULAR && (inode.flags & FSIMG_SF_SNAPSHOT) != 0;
}

/* An unreplayed journal may hold the inodes. */
static void
check_snapshot_list(struct check *check, struct ffs *fs)
{
	const uint64_t *list = fs->sb.snapinum;

	for (size_t i = 0; i < FFS_SNAPSHOTS && list[i] != 0 && !wapbl_is_active(fs); i++) {
		if (!is_snapshot(fs, list[i]))
			check_report(check,
			    (struct finding){FFS_PROBLEM(FFS_SNAPSHOT_LIST), .where = list[i]},
			    "the superblock lists inode %" PRIu64 " as a snapshot, which it is not",
			    list[i]);
	}
}

void
ffs_check_primary(struct check *check)
{
	struct ffs *fs = ffs_of(check->vol);
	struct ffs_super_copy primary;

	check_snapshot_list(check, fs);
	ffs_super_read(fs->vol.uncached, fs->primary_offset, &primary);
	if (fs->primary_fault != NULL || primary.fault != NULL) {
		const char *fault = primary.fault != NULL ? primary.fault : fs->primary_fault;
		struct finding finding = {
		    .problem = FFS_PROBLEM(
			strcmp(fault, WRONG_HASH) == 0 ? FFS_SUPER_HASH : FFS_SUPER_PRIMARY)};

		check_report(check, finding, "the primary superblock is unusable: %s", fault);
		return;
	}

	const char *field = ffs_super_inconsistency(&primary);

	if (field != NULL || (field = correct_settings(fs, &primary.sb)) != NULL)
		check_report(check, (struct finding){.problem = FFS_PROBLEM(FFS_SUPER_FIELD)},
		    "the superblock's field %s is wrong", field);
	if (!ffs_super_hash_holds(&primary))
		check_report(check, (struct finding){.problem = FFS_PROBLEM(FFS_SUPER_HASH)},
		    "the superblock does not match its check hash");
}

/* The superblock in memory has had its derived fields worked out since it was opened. */
bool
ffs_fix_primary(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_check_of(check)->on_disk;

	if (fs->primary_fault != NULL)
		finding->action = "restore it from a backup";
	correct_settings(fs, &fs->sb);
	return ffs_primary_write(fs, err);
}

bool
ffs_fix_snapshot_list(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_check_of(check)->on_disk;
	uint64_t *list = fs->sb.snapinum;
	size_t kept = 0;

	for (size_t i = 0; i < FFS_SNAPSHOTS && list[i] != 0; i++) {
		if (list[i] != finding->where)
			list[kept++] = list[i];
	}
	memset(list + kept, 0, (FFS_SNAPSHOTS - kept) * sizeof(*list));
	return ffs_primary_write(fs, err);
}

void
ffs_check_backups(struct check *check)
{
	const struct ffs *fs = ffs_of(check->vol);

	for (uint64_t group = 0; group < fs->sb.ncg; group++) {
		struct ffs_super_copy copy;
		struct fsimg_error why;

		if (!ffs_backup_read(fs, group, &copy, &why))
			check_report(check,
			    (struct finding){FFS_PROBLEM(FFS_SUPER_BACKUP), .where = group}, "%s",
			    why.message);
	}
}

bool
ffs_fix_backup(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(check->vol);

	return ffs_super_write(fs, group_super_offset(&fs->sb, finding->where), err);
}
