/* Finding, judging and encoding FFS superblocks. */
#ifndef FFS_SUPER_H
#define FFS_SUPER_H

#include "ffs/ffs.h"

#define OUTVOTED "its geometry is not that of the backups"
#define WRONG_HASH "it does not match its check hash"

/* Whether these FFS_SUPER_BYTES have a magic number, and if so how to decode them. */
bool ffs_super_recognise(const uint8_t *raw, struct encoding *how);

/* Never fails: `fault` says what is wrong with the copy. */
void ffs_super_read(struct device *dev, uint64_t disk_offset, struct ffs_super_copy *copy);

/* What makes the geometry impossible, or NULL. */
const char *ffs_geometry_fault(
    const struct ffs_super *sb, enum ffs_layout layout, enum ffs_dialect dialect);

/* The name of a field, fixed when the volume was made, on which the copies differ; or NULL. */
const char *ffs_super_disagreement(const struct ffs_super_copy *a, const struct ffs_super_copy *b);

/* The name of a field that does not follow from the others, or NULL. The copy has no fault. */
const char *ffs_super_inconsistency(const struct ffs_super_copy *copy);

/* True too if the copy has no check hash. It has no fault. */
bool ffs_super_hash_holds(const struct ffs_super_copy *copy);

/* Reads a group's backup, and fails unless it would serve in place of the superblock in use. */
bool ffs_backup_read(
    const struct ffs *fs, uint64_t group, struct ffs_super_copy *copy, struct fsimg_error *err);

/* Encodes `fs->sb` over `raw`, for the copy at `disk_offset`, with its check hash. */
void ffs_super_encode(const struct ffs *fs, uint64_t disk_offset, uint8_t raw[FFS_SUPER_ROOM]);

/* Sets the check hash of a copy whose other bytes are final, if it says that it has one. */
void ffs_super_seal(const struct ffs *fs, uint8_t raw[FFS_SUPER_ROOM]);

/* Writes `fs->sb` there, over the bytes of the copy that it came from. */
bool ffs_super_write(const struct ffs *fs, uint64_t disk_offset, struct fsimg_error *err);

/* The best candidate for the primary; `has_magic` is false if there is none. */
void ffs_primary_read(struct device *dev, struct ffs_super_copy *copy);

/* Where the primary belongs, according to any copy. */
uint64_t ffs_primary_offset(const struct ffs_super_copy *copy);

/*
 * The primary, unless it is unusable or its backups outvote it: then a backup, which is searched
 * for, and the reason in `primary_fault`. After a failure, `copy` is what there is of the primary.
 */
bool ffs_super_find(struct device *dev, struct ffs_super_copy *copy, const char **primary_fault,
    struct fsimg_error *err);

#endif
