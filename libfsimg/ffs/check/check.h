/* The checks that are FFS's own, and their fixes. */
#ifndef FFS_CHECK_CHECK_H
#define FFS_CHECK_CHECK_H

#include "check/check.h"
#include "ffs/group.h"
#include "ffs/quota.h"

extern const struct check_ops ffs_check_ops;
extern const struct check_ops ffs_reading_ops; /* for recover/in_memory.h */

/* The rows of ffs_problems. */
enum ffs_problem {
	FFS_SUPER_PRIMARY,
	FFS_SUPER_FIELD,
	FFS_SUPER_HASH,
	FFS_HALF_WRITTEN,
	FFS_SUPER_BACKUP,
	FFS_SNAPSHOT_LIST,
	FFS_JOURNAL_PENDING,
	FFS_JOURNAL_FORGOTTEN,
	FFS_JOURNAL_DAMAGED,
	FFS_JOURNAL_FILE,
	FFS_INODE_MODELESS,
	FFS_INODE_HASH,
	FFS_DIRECTORY_ADRIFT,
	FFS_ACL,
	FFS_FILE_END,
	FFS_GROUP_HEADER,
	FFS_GROUP_HASH,
	FFS_FRAGMENT_MAP,
	FFS_INODE_MAP,
	FFS_GROUP_COUNTS,
	FFS_SUMMARY,
	FFS_TOTALS,
	FFS_QUOTA_MISSING,
	FFS_QUOTA_DAMAGED,
	FFS_QUOTA_USAGE,
	FFS_PROBLEM_COUNT
};

extern const struct problem ffs_problems[FFS_PROBLEM_COUNT];

#define FFS_PROBLEM(index) (&ffs_problems[index])

struct ffs_check {
	/* While a journal awaits replay, the check's volume is a replayed view on this overlay. */
	struct ffs *on_disk;
	struct device *overlay;

	uint64_t unknown_journal_ino; /* one that the superblock does not name; else 0 */
	int64_t newest_ctime;

	VECTOR(struct inode) found_directories; /* made up for blocks that have lost theirs */
	struct map found_numbers;               /* of those inodes */

	struct ffs_counts *counts; /* of each group, as they should be */
	uint64_t quota_ino[QUOTA_KINDS];
	bool quota_fixed[QUOTA_KINDS];
	struct quota_usage usage[QUOTA_KINDS];
};

static inline struct ffs_check *
ffs_check_of(const struct check *check)
{
	return check->state;
}

/* super.c */
void ffs_check_primary(struct check *check);
void ffs_check_backups(struct check *check);
problem_fix ffs_fix_primary, ffs_fix_backup, ffs_fix_snapshot_list;

/* wapbl.c */
bool ffs_check_wapbl(struct check *check, struct fsimg_error *err);
bool ffs_check_wapbl_inode(struct check *check, const struct inode *inode, struct fsimg_error *err);
void ffs_check_wapbl_file(struct check *check);
problem_fix ffs_fix_by_replay, ffs_fix_wapbl_forgotten, ffs_fix_wapbl_damaged, ffs_fix_wapbl_file;

/* check.c */
problem_fix ffs_fix_modeless, ffs_fix_inode_hash;

/* lost_directories.c */
bool ffs_find_directories(struct check *check, struct fsimg_error *err);
problem_fix ffs_fix_directory_adrift;

/* groups.c */
void ffs_mark_claims(const struct check *check, struct group *group);
bool ffs_check_groups(struct check *check, struct fsimg_error *err);
problem_fix ffs_fix_group, ffs_fix_summary;

/* quota.c */
bool ffs_check_quota_files(struct check *check, struct fsimg_error *err);
bool ffs_check_quota_inode(struct check *check, const struct inode *inode, struct fsimg_error *err);
bool ffs_check_quotas(struct check *check, struct fsimg_error *err);
problem_fix ffs_fix_quota;

#endif
