#include "ffs/build/habits.h"

#include "build/conform_acls.h"
#include "ufs/system.h"

enum { MULTILABEL_FLAG = 0x20, TRIM_FLAG = 0x400 }; /* FreeBSD's */

static const struct habits {
	uint64_t minfree_percent;
	uint64_t least_blocks;
	bool knows_ufs2ea, has_soft_updates;
	bool has_hashes;         /* on UFS2; and so the recovery block */
	bool has_own_place;      /* each copy of the superblock says where it is */
	bool has_ufs2_cylinders; /* its checker reads these fields on UFS2 too */
	bool omits_clusters;
	bool omits_ufs2_updated; /* it sets FS_FLAGS_UPDATED only on UFS1 */
} habits_of[] = {
    [FSIMG_OS_ANY] = {5, 8, .knows_ufs2ea = true, .has_soft_updates = true,
	.has_ufs2_cylinders = true},
    [FSIMG_OS_NETBSD] = {5, .knows_ufs2ea = true, .has_soft_updates = true},
    [FSIMG_OS_FREEBSD] = {8, 8, .has_soft_updates = true, .has_hashes = true,
	.has_own_place = true},
    [FSIMG_OS_OPENBSD] = {5, .has_ufs2_cylinders = true, .omits_clusters = true,
	.omits_ufs2_updated = true},
};

bool
ffs_check_system(const struct fsimg_build_options *options, struct fsimg_error *err)
{
	const struct habits *habits = &habits_of[options->os];
	const char *system = system_of(options->os)->title;

	if (options->format == FSIMG_UFS2EA && !habits->knows_ufs2ea)
		return fail(err, FSIMG_INVALID,
		    "%s does not mount ufs2ea, which is NetBSD's; use ufs2", system);
	return !options->soft_updates || habits->has_soft_updates ||
	    fail(err, FSIMG_INVALID, "%s keeps no setting for soft updates in a volume", system);
}

void
ffs_follow_system(struct ffs *fs, const struct fsimg_build_options *options)
{
	const struct habits *habits = &habits_of[options->os];
	struct ffs_super *sb = &fs->sb;

	sb->minfree = options->has_minfree ? options->minfree_percent : habits->minfree_percent;
	if (habits->has_own_place)
		sb->sblockactualloc = sb->sblockloc;
	if (habits->omits_clusters) {
		sb->maxcontig = 1;
		sb->contigsumsize = 0;
	}
	if (fs->how.layout != FFS_UFS2)
		return;
	if (habits->has_hashes) {
		sb->flags |= FS_METACKHASH;
		sb->metackhash = CK_SUPERBLOCK | CK_CYLGRP | CK_INODE;
	}
	if (!habits->has_ufs2_cylinders) {
		sb->cpg = sb->nrpos = 0;
		sb->postblformat = 0;
	}
	if (habits->omits_ufs2_updated)
		sb->old_flags = 0;
}

uint64_t
ffs_least_blocks(const struct fsimg_build_options *options)
{
	return habits_of[options->os].least_blocks;
}

uint64_t
ffs_setting_flags(const struct ffs *fs, const struct build_plan *plan)
{
	const struct fsimg_build_options *options = &plan->options;
	uint64_t nfs4 = ffs_dialects[fs->dialect].nfs4_acl_flag;
	uint64_t flags = options->os == FSIMG_OS_FREEBSD
	    ? options->kept_flags & (MULTILABEL_FLAG | TRIM_FLAG)
	    : 0;
	enum acl_family acls = acls_in_force(plan);

	if (acls != ACLS_OFF)
		return flags | (acls == ACLS_POSIX ? FS_POSIX_ACLS : nfs4);
	return flags | (acls_can_be_on(options) ? options->kept_flags & (FS_POSIX_ACLS | nfs4) : 0);
}
