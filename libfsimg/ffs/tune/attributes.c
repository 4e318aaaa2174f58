/* The settings that decide whether a kernel heeds extended attributes, and the ACLs in them. */
#include "ufs/attributes.h"
#include "ffs/tune/tune.h"
#include "ufs/acl.h"
#include "ufs/walk.h"

#include <stdio.h>

static const char *const family_names[] = {[ACLS_POSIX] = "POSIX.1e", [ACLS_NFS4] = "NFSv4"};

/* A search for the paths that have ACLs of one family; with ACLS_OFF, any attributes at all. */
struct search {
	struct volume *vol;
	enum acl_family family;
	bool matches;
	uint64_t count;
	char first[120];
};

static bool
match_acl(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct search *search = context;

	(void)err;
	search->matches |= acl_family_of(acl_kind_of(attribute)) == search->family;
	return true;
}

static bool
match_path(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct search *search = context;

	search->matches = search->family == ACLS_OFF && step->inode->extsize != 0;
	if (!attributes_visit(search->vol, step->inode, match_acl, search, err))
		return false;
	if (search->matches && search->count++ == 0)
		snprintf(search->first, sizeof(search->first), "%s", step->path);
	return true;
}

static bool
search_tree(struct search *search, struct fsimg_error *err)
{
	struct inode root;

	return inode_read_linked(search->vol, FSIMG_ROOT_INO, &root, err) &&
	    walk_tree(search->vol, &root, "/", match_path, search, NULL, err);
}

#define PATHS "%" PRIu64 " %s %s"
#define PATHS_OF(search) \
	(search).count, (search).count == 1 ? "path," : "paths, such as", (search).first

static bool
set_ufs2ea(struct ffs *fs, bool on, struct fsimg_error *err)
{
	struct search search = {&fs->vol, .family = ACLS_OFF};

	if (fs->how.layout != FFS_UFS2)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CONVERT,
		    "UFS1 has smaller inodes, and cannot become UFS2 in place");
	if (on == (fs->sb.magic == UFS2EA_MAGIC))
		return true;
	if (fs->dialect != DIALECT_NETBSD)
		return fail(err, FSIMG_UNSUPPORTED, "%s does not mount ufs2ea, which is NetBSD's",
		    ffs_system_title(fs));
	if (!on && !search_tree(&search, err))
		return false;
	if (search.count > 0)
		return fail(err, FSIMG_UNSUPPORTED,
		    "on plain ufs2, NetBSD would discard the extended attributes of " PATHS,
		    PATHS_OF(search));
	fs->sb.magic = on ? UFS2EA_MAGIC : UFS2_MAGIC;
	return true;
}

static bool
takes_acls(const struct ffs *fs, struct fsimg_error *err)
{
	if (ffs_dialects[fs->dialect].nfs4_acl_flag == 0)
		return fail(err, FSIMG_UNSUPPORTED, "%s has no ACLs", ffs_system_title(fs));
	if (fs->how.layout != FFS_UFS2)
		return fail(err, FSIMG_UNSUPPORTED, "the inodes of UFS1 have no room for ACLs");
	return fs->dialect != DIALECT_NETBSD || fs->sb.magic == UFS2EA_MAGIC ||
	    fail(err, FSIMG_UNSUPPORTED,
		"NetBSD does not mount plain ufs2 with ACLs on: its type must be ufs2ea");
}

/* The group bits of a mode hold the ACL's mask, so without the ACL the group may gain. */
static bool
may_leave(struct ffs *fs, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	struct search search = {&fs->vol, .family = fs->vol.acls};

	if (search.family != ACLS_OFF && !search_tree(&search, err))
		return false;
	if (search.count == 0)
		return true;
	if (!tuning->may_widen_access)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_WIDEN_ACCESS,
		    "access may widen if no kernel heeds the %s ACLs of " PATHS,
		    family_names[search.family], PATHS_OF(search));
	note(&fs->vol.listener,
	    "warning: access may widen: no kernel will heed the %s ACLs of " PATHS,
	    family_names[search.family], PATHS_OF(search));
	return true;
}

static bool
set_acls(struct ffs *fs, enum acl_family family, const struct fsimg_tuning *tuning,
    struct fsimg_error *err)
{
	uint64_t nfs4 = ffs_dialects[fs->dialect].nfs4_acl_flag;
	struct search dormant = {&fs->vol, .family = family};

	if (!may_leave(fs, tuning, err) || (family != ACLS_OFF && !search_tree(&dormant, err)))
		return false;
	if (dormant.count > 0)
		note(&fs->vol.listener, "%s ACLs that had no effect now decide who may use " PATHS,
		    family_names[family], PATHS_OF(dormant));
	fs->sb.flags &= ~(FS_POSIX_ACLS | nfs4);
	if (family != ACLS_OFF)
		fs->sb.flags |= family == ACLS_POSIX ? FS_POSIX_ACLS : nfs4;
	return true;
}

bool
ffs_tune_attributes(struct ffs *fs, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	const enum acl_family families[] = {[FSIMG_ACLS_KEEP] = fs->vol.acls,
	    [FSIMG_ACLS_OFF] = ACLS_OFF,
	    [FSIMG_ACLS_POSIX] = ACLS_POSIX,
	    [FSIMG_ACLS_NFS4] = ACLS_NFS4};
	enum acl_family family = families[tuning->acls];

	if (tuning->ufs2ea == FSIMG_SWITCH_KEEP && family == fs->vol.acls)
		return true;
	return (tuning->ufs2ea == FSIMG_SWITCH_KEEP ||
		   set_ufs2ea(fs, tuning->ufs2ea == FSIMG_SWITCH_ON, err)) &&
	    (family == ACLS_OFF || takes_acls(fs, err)) &&
	    (family == fs->vol.acls || set_acls(fs, family, tuning, err));
}
