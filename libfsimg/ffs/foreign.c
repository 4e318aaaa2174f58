#include "ffs/foreign.h"

#include "ffs/super.h"

static struct ffs_super_copy
read_as(const struct ffs *fs, enum ffs_dialect dialect)
{
	struct ffs_super_copy copy = {
	    .disk_offset = fs->origin.disk_offset, .how = fs->how, .dialect = dialect};

	memcpy(copy.raw, fs->origin.raw, sizeof(copy.raw));
	record_decode(&ffs_super_record, copy.how, copy.raw, &copy.sb);
	record_decode(ffs_dialects[dialect].fields, copy.how, copy.raw, &copy.sb);
	return copy;
}

static bool
has_signs(const struct ffs *fs, const struct ffs_super_copy *copy)
{
	return ffs_dialects[copy->dialect].signs(fs->vol.uncached, copy, &copy->sb) > 0;
}

/* The systems share bytes, and leave each other's behind, so the surest evidence comes first. */
static const char *
find_structures(const struct ffs *fs, enum ffs_dialect *owner)
{
	struct ffs_super_copy freebsd = read_as(fs, DIALECT_FREEBSD),
			      other = read_as(fs, DIALECT_NETBSD);
	const struct ffs_super *netbsd = &other.sb;

	*owner = DIALECT_FREEBSD;
	if (ffs_has_hash(&freebsd.sb, CK_SUPERBLOCK) && ffs_super_hash_holds(&freebsd))
		return "check hashes";
	*owner = DIALECT_NETBSD;
	if (netbsd->magic == UFS2EA_MAGIC)
		return "extended attributes";
	if (netbsd->quota_magic == QUOTA_MAGIC && (netbsd->flags & FS_DOQUOTA2) != 0)
		return "quotas";
	if (has_signs(fs, &other) &&
	    ((netbsd->flags & FS_DOWAPBL) != 0 || !has_signs(fs, &freebsd)))
		return "journal or quota files";
	*owner = DIALECT_FREEBSD;
	if (has_signs(fs, &freebsd) &&
	    (freebsd.sb.flags & (FS_SUJ | FS_FREEBSD_NFS4ACLS | FS_METACKHASH)) != 0)
		return "journal, ACLs or check hashes";
	other = read_as(fs, *owner = DIALECT_APPLE);
	return has_signs(fs, &other) ? "directories" : NULL;
}

bool
ffs_has_nothing_foreign(const struct volume *vol, struct fsimg_error *err)
{
	const struct ffs *fs = (const struct ffs *)vol;
	enum ffs_dialect owner = fs->dialect;
	const char *what =
	    ffs_dialects[fs->dialect].is_read_only ? NULL : find_structures(fs, &owner);

	return what == NULL || owner == fs->dialect ||
	    fail(err, FSIMG_UNSUPPORTED,
		"it is taken for a volume of %s, but has the %s of %s, and can be changed only as "
		"such",
		ffs_dialects[fs->dialect].name, what, ffs_dialects[owner].name);
}

void
ffs_warn_of_foreign(struct volume *vol)
{
	struct fsimg_error why;

	if (!ffs_has_nothing_foreign(vol, &why))
		note(&vol->listener, "warning: %s", why.message);
}
