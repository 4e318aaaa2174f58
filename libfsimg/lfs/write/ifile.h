/* Staging changes to the Ifile. They reach the log with the next checkpoint. */
#ifndef LFS_WRITE_IFILE_H
#define LFS_WRITE_IFILE_H

#include "lfs/ifile.h"

/* The staged bytes of a record. */
uint8_t *ifile_stage(struct lfs *fs, struct ifile_place place, struct fsimg_error *err);

bool cleaner_info_put(struct lfs *fs, const struct cleaner_info *info, struct fsimg_error *err);
bool seguse_put(
    struct lfs *fs, uint64_t segment, const struct seguse *use, struct fsimg_error *err);
bool ifile_entry_put(
    struct lfs *fs, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err);

/* Grows the inode map, with free entries, until it has one for `ino`. */
bool ifile_reach(struct lfs *fs, uint64_t ino, struct fsimg_error *err);

/* The entry of an inode in the block at `addr`, and the one that follows when it is freed. */
struct ifile_entry entry_in_use(const struct inode *inode, uint64_t addr);
struct ifile_entry entry_freed(uint64_t version);

/* Stages every block, so that the next checkpoint moves them all. */
bool ifile_stage_whole(struct lfs *fs, struct fsimg_error *err);

#endif
