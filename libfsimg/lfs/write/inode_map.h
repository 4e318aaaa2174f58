/* Which inodes are free while a volume is being changed, and the free list that says so. */
#ifndef LFS_WRITE_INODE_MAP_H
#define LFS_WRITE_INODE_MAP_H

#include "lfs/lfs.h"

bool inode_map_load(struct lfs *fs, struct fsimg_error *err);

/* The lowest free inode, for which the map grows if it must. */
bool inode_map_find_free(struct lfs *fs, uint64_t *ino, struct fsimg_error *err);

/* Stages an inode's new entry, and takes its old copy off the accounts. */
bool inode_map_set(
    struct lfs *fs, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err);

/* Makes the free list ascending and not empty, as the kernel needs it, and gives its ends. */
bool inode_map_link(struct lfs *fs, uint64_t *head, uint64_t *tail, struct fsimg_error *err);

#endif
