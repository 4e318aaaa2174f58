/* Reaching into an FFS volume on a memory device. */
#ifndef SUPPORT_FFS_VOLUME_H
#define SUPPORT_FFS_VOLUME_H

#include "ffs/check/check.h"

#define FFS_FIXTURE_COUNT 6
extern const char *const ffs_fixtures[FFS_FIXTURE_COUNT];

/* As it stands on the disk. Close it with volume_close. */
struct ffs *open_ffs(struct device *dev);

/* Writes `fs->sb` as the primary and as every backup. */
void write_ffs_supers(struct ffs *fs);

/* Gives a UFS2 volume of NetBSD's all of FreeBSD's check hashes, and soft updates. */
void make_freebsd(struct device *dev);

/* Whether a check of the volume finds this problem. */
bool ffs_check_finds(struct device *dev, const struct problem *problem);

/* Fails the test with the first finding, if there is one. */
void assert_ffs_sound(struct device *dev);

#endif
