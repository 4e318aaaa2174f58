/*
 * NetBSD's quota2: a nameless file for users and one for groups, with each id's limits and usage.
 */
#ifndef FFS_QUOTA_H
#define FFS_QUOTA_H

#include "ffs/ffs.h"

/* Blocks of 512 bytes, and files, by id. A change in usage may be negative, and so wrap. */
struct quota_usage {
	struct map blocks, files; /* with the same keys */
};

struct quota_entry {
	uint64_t block_hard, block_soft, blocks, block_expiry, block_grace;
	uint64_t file_hard, file_soft, files, file_expiry, file_grace;
	uint64_t next, id;
};

/* What could be read of a quota file. */
struct quota_table {
	unsigned kind;
	const char *fault; /* the first thing that was wrong with it; else NULL */
	struct quota_entry defaults;
	VECTOR(struct quota_entry) entries;
	struct map by_id; /* -> index of `entries` */
};

static inline bool
quota_is_on(const struct ffs_super *sb, unsigned kind)
{
	return (sb->flags & FS_DOQUOTA2) != 0 && sb->quota_magic == QUOTA_MAGIC &&
	    (sb->quota_flags >> kind & 1) != 0;
}

/* "user" or "group". */
const char *quota_kind_name(unsigned kind);

/*
 * Adds what an inode uses to its owner and its group, or with a `step` of -1 takes it off.
 * The quota files themselves, snapshots and the journal are not charged.
 */
bool quota_charge(const struct ffs *fs, const uint64_t quota_inos[QUOTA_KINDS],
    struct quota_usage usage[QUOTA_KINDS], const struct inode *inode, int step,
    struct fsimg_error *err);
void quota_usage_free(struct quota_usage *usage);

/* Whether an inode starts as a quota file of this kind does. */
bool quota_file_is(struct ffs *fs, const struct inode *file, unsigned kind);

/* Reads all that the lists still reach. Free the table even after a failure. */
bool quota_load(struct ffs *fs, unsigned kind, const struct inode *file, struct quota_table *table,
    struct fsimg_error *err);
void quota_table_free(struct quota_table *table);

/* Adds usage to the table. A new id gets the default limits. */
bool quota_add(struct quota_table *table, const struct quota_usage *usage, struct fsimg_error *err);

/* Lays the table out afresh in a staged file. */
bool quota_store(
    struct ffs *fs, struct inode *file, const struct quota_table *table, struct fsimg_error *err);

/* Stages the volume's quota file of this kind, with these changes in usage if there are any. */
bool quota_apply(
    struct ffs *fs, unsigned kind, const struct quota_usage *changes, struct fsimg_error *err);

#endif
