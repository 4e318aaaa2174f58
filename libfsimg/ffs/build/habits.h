/* Where each system's newfs differs from the others', and what its kernel would refuse. */
#ifndef FFS_BUILD_HABITS_H
#define FFS_BUILD_HABITS_H

#include "build/target.h"
#include "ffs/ffs.h"

/* Fails for options that make a volume which their system would refuse. */
bool ffs_check_system(const struct fsimg_build_options *options, struct fsimg_error *err);

/* Changes a superblock that has the common values. */
void ffs_follow_system(struct ffs *fs, const struct fsimg_build_options *options);

/* The smallest volume that the system mounts, in blocks. */
uint64_t ffs_least_blocks(const struct fsimg_build_options *options);

/* The flags for the sealed tree's ACLs, and the settings that are kept from another volume. */
uint64_t ffs_setting_flags(const struct ffs *fs, const struct build_plan *plan);

#endif
