#include "ffs/ffs.h"
#include "ffs/old/bsd43.h"
#include "ffs/old/solaris.h"
#include "io/device/system_hint.h"

#define APPLE_LABEL_AT (7 * KIB)
#define OPENBSD_TIME_BITS 0x7ffff000 /* no system has flags here */
#define MAX_METACKHASH 31

/* From the weakest sign to the strongest. */
enum {
	NO_SIGN,
	PARTITION_TYPE,
	OPENBSD_GEOMETRY,
	FREEBSD_LEFTOVERS,
	OPENBSD_CHECK_TIME,
	NETBSD_EXTENSIONS,
	FREEBSD_OWN_PLACE,
	APPLE_LABEL,
	OLD_LAYOUT,
	NEXT_SECTORS
};

static unsigned
netbsd_signs(struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	(void)dev;
	if (copy->sb.magic == UFS2EA_MAGIC || shared->quota_magic == QUOTA_MAGIC ||
	    (shared->journal_version == JOURNAL_VERSION &&
		(shared->journal_location == JOURNAL_AFTER ||
		    shared->journal_location == JOURNAL_INSIDE)))
		return NETBSD_EXTENSIONS;
	return NO_SIGN;
}

static unsigned
freebsd_signs(struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	(void)dev;
	if (shared->sblockactualloc == copy->disk_offset && shared->sblockactualloc != 0)
		return FREEBSD_OWN_PLACE;
	if (shared->mtime != 0 ||
	    ((shared->flags & FS_METACKHASH) != 0 && shared->metackhash != 0 &&
		shared->metackhash <= MAX_METACKHASH) ||
	    (shared->providersize != 0 && shared->providersize == copy->sb.size))
		return FREEBSD_LEFTOVERS;
	return NO_SIGN;
}

/* A volume that is only made to suit it has a `cpg` of 1 too, so that alone is no sign. */
static bool
has_openbsd_geometry(struct device *dev, const struct ffs_super_copy *copy)
{
	const struct ffs_super *sb = &copy->sb;
	bool has_no_clusters = sb->maxcontig == 1 && sb->bsize < MAX_BLOCK_BYTES;
	uint8_t raw[SECTOR_BYTES];
	struct group_header last;
	struct fsimg_error ignored;

	if (copy->how.layout == FFS_OLD || sb->cpg != 1 || sb->postblformat != FS_DYNAMICPOSTBLFMT)
		return false;
	if (copy->how.layout == FFS_UFS2)
		return has_no_clusters || (sb->old_flags & FS_FLAGS_UPDATED) == 0;
	if (sb->maxcontig != 1 ||
	    !device_read(dev, raw, sizeof(raw), group_header_offset(sb, sb->ncg - 1), &ignored))
		return has_no_clusters;
	record_decode(
	    &group_header_record, (struct encoding){GROUP_DYNAMIC, copy->how.order}, raw, &last);
	return last.magic == GROUP_MAGIC ? last.old_ncyl == 0 : has_no_clusters;
}

static unsigned
openbsd_signs(struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	if ((shared->fscktime & OPENBSD_TIME_BITS) != 0)
		return OPENBSD_CHECK_TIME;
	return has_openbsd_geometry(dev, copy) ? OPENBSD_GEOMETRY : NO_SIGN;
}

static unsigned
apple_signs(struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	struct fsimg_error ignored;
	char magic[4];

	(void)shared;
	if (copy->how.layout != FFS_UFS2 &&
	    device_read(dev, magic, sizeof(magic), APPLE_LABEL_AT, &ignored) &&
	    memcmp(magic, "LABL", sizeof(magic)) == 0)
		return APPLE_LABEL;
	return NO_SIGN;
}

static unsigned
bsd43_signs(struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	(void)shared;
	return has_fixed_groups(dev, copy) || has_sunos_state(copy) ? OLD_LAYOUT : NO_SIGN;
}

static unsigned
nextstep_signs(
    struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	const struct ffs_super *sb = &copy->sb;

	(void)shared;
	return copy->how.order == BIG && sb->nspf != 0 && sb->fsize / sb->nspf >= KIB &&
		has_fixed_groups(dev, copy)
	    ? NEXT_SECTORS
	    : NO_SIGN;
}

static unsigned
solaris_signs(struct device *dev, const struct ffs_super_copy *copy, const struct ffs_super *shared)
{
	(void)dev;
	(void)shared;
	return has_solaris_fields(copy) ? OLD_LAYOUT : NO_SIGN;
}

const struct dialect ffs_dialects[DIALECT_COUNT] = {
    [DIALECT_NETBSD] = {.name = "netbsd",
	.os = FSIMG_OS_NETBSD,
	.fields = &netbsd_super_record,
	.signs = netbsd_signs,
	.device_packing = DEVICES_NETBSD,
	.dir_chunk_bytes = SECTOR_BYTES,
	.has_wapbl = true,
	.nfs4_acl_flag = FS_NETBSD_NFS4ACLS},
    [DIALECT_FREEBSD] = {.name = "freebsd",
	.os = FSIMG_OS_FREEBSD,
	.fields = &freebsd_super_record,
	.signs = freebsd_signs,
	.device_packing = DEVICES_FREEBSD,
	.dir_chunk_bytes = SECTOR_BYTES,
	.has_softdep_journal = true,
	.nfs4_acl_flag = FS_FREEBSD_NFS4ACLS},
    [DIALECT_OPENBSD] = {.name = "openbsd",
	.os = FSIMG_OS_OPENBSD,
	.fields = &openbsd_super_record,
	.signs = openbsd_signs,
	.device_packing = DEVICES_OPENBSD,
	.counts_last_cylinders = true,
	.dir_chunk_bytes = SECTOR_BYTES},
    [DIALECT_APPLE] = {.name = "apple",
	.fields = &plain_super_record,
	.signs = apple_signs,
	.device_packing = DEVICES_DARWIN,
	.dir_chunk_bytes = KIB,
	.always_inlines_links = true,
	.keeps_first_cluster_sum = true},
    [DIALECT_43BSD] = {.name = "4.3bsd",
	.fields = &plain_super_record,
	.signs = bsd43_signs,
	.translate_super = bsd43_translate_super,
	.translate_inode = bsd43_translate_inode,
	.device_packing = DEVICES_SUN,
	.dir_chunk_bytes = SECTOR_BYTES,
	.is_read_only = true},
    [DIALECT_NEXTSTEP] = {.name = "nextstep",
	.fields = &plain_super_record,
	.signs = nextstep_signs,
	.translate_super = nextstep_translate_super,
	.translate_inode = bsd43_translate_inode,
	.device_packing = DEVICES_SUN,
	.dir_chunk_bytes = KIB,
	.counts_own_sectors = true,
	.is_read_only = true},
    [DIALECT_SOLARIS] = {.name = "solaris",
	.fields = &solaris_super_record,
	.signs = solaris_signs,
	.translate_super = solaris_translate_super,
	.translate_inode = solaris_translate_inode,
	.read_attributes = solaris_read_attributes,
	.device_packing = DEVICES_SUN,
	.dir_chunk_bytes = SECTOR_BYTES,
	.is_read_only = true},
};

enum ffs_dialect
ffs_dialect_of(enum fsimg_os os)
{
	for (enum ffs_dialect dialect = 0; os != FSIMG_OS_ANY && dialect < DIALECT_COUNT;
	     dialect++) {
		if (ffs_dialects[dialect].os == os)
			return dialect;
	}
	return DIALECT_NETBSD;
}

enum ffs_dialect
ffs_guess_dialect(struct device *dev, const struct ffs_super_copy *copy)
{
	struct system_hint hint = system_hint_of(dev);
	enum ffs_dialect best = ffs_dialect_of(hint.os);
	unsigned strongest = hint.os == FSIMG_OS_ANY ? NO_SIGN : PARTITION_TYPE;
	struct ffs_super shared;

	for (enum ffs_dialect dialect = 0; dialect < DIALECT_COUNT; dialect++)
		record_decode(ffs_dialects[dialect].fields, copy->how, copy->raw, &shared);
	for (enum ffs_dialect dialect = 0; dialect < DIALECT_COUNT; dialect++) {
		unsigned signs = ffs_dialects[dialect].signs(dev, copy, &shared);

		if (signs > strongest) {
			strongest = signs;
			best = dialect;
		}
	}
	/* No word of the caller's makes a volume safe to write. */
	return hint.is_certain && !ffs_dialects[best].is_read_only ? ffs_dialect_of(hint.os) : best;
}
