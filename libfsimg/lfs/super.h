/* Finding, judging and encoding LFS superblocks. */
#ifndef LFS_SUPER_H
#define LFS_SUPER_H

#include "lfs/lfs.h"

/* Whether this sector starts with a magic number, and if so how to decode it. */
bool lfs_super_recognise(const uint8_t *raw, struct encoding *how);

/* Never fails: `fault` says what is wrong with the copy. */
void lfs_super_read(struct device *dev, uint64_t disk_offset, struct lfs_super_copy *copy);

/* Copy number `index` of an open volume. It is also at fault if it describes another volume. */
void lfs_super_read_copy(const struct lfs *fs, size_t index, struct lfs_super_copy *copy);

/* What makes the geometry impossible, or NULL. */
const char *lfs_geometry_fault(const struct lfs_super *sb, struct encoding how);

/* The first compares only what even resizing a volume leaves alone. */
bool lfs_same_format(const struct lfs_super *a, const struct lfs_super *b);
bool lfs_same_geometry(const struct lfs_super *a, const struct lfs_super *b);

/* The checksum is weak, so a sound-looking copy can be wrong. It takes two others to show that. */
bool lfs_super_is_outvoted(
    struct device *dev, const struct lfs_super_copy *copy, struct lfs_super_copy *winner);

/* Any copy that gives the geometry: the primary, or else a backup, which is searched for. */
bool lfs_super_find(struct device *dev, struct lfs_super_copy *copy, struct fsimg_error *err);

/* Encodes over `raw`, with the checksum. */
void lfs_super_encode(
    const struct lfs_super *sb, struct encoding how, uint8_t raw[LFS_SUPER_BYTES]);

#endif
