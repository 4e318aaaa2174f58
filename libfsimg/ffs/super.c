/* One copy of the superblock: whether it can be believed, and its encoding. */
#include "ffs/super.h"

enum { MAGIC_AT = 1372, OLD_FLAGS_AT = 211 };

#define MIN_BLOCK_BYTES (4 * KIB)
#define STATIC_CYLINDERS 32
#define STATIC_INODES 2048

bool
ffs_super_recognise(const uint8_t *raw, struct encoding *how)
{
	for (enum byte_order order = LITTLE; order <= BIG; order++) {
		uint32_t magic = get32(raw + MAGIC_AT, order);
		bool updated = (raw[OLD_FLAGS_AT] & FS_FLAGS_UPDATED) != 0;

		if (magic == UFS1_MAGIC)
			*how = (struct encoding){updated ? FFS_UFS1 : FFS_OLD, order};
		else if (magic == UFS2_MAGIC || magic == UFS2EA_MAGIC || magic == UNFINISHED_MAGIC)
			*how = (struct encoding){FFS_UFS2, order};
		else
			continue;
		return true;
	}
	return false;
}

static bool
metadata_fits(const struct ffs_super *sb, uint64_t group)
{
	return fits_within(
	    sb->cgoffset * (group & ~sb->cgmask), sb->dblkno, group_frags(sb, group));
}

static const char *
group_fault(const struct ffs_super *sb, enum ffs_layout layout, enum ffs_dialect dialect)
{
	uint64_t inode_bytes =
	    inode_record.size_bytes[layout == FFS_UFS2 ? INODE_UFS2 : INODE_UFS1];
	uint64_t last = sb->ncg - 1;
	uint64_t most_staggered = last == 0 ? 0 : (UINT64_C(2) << log2_u64(last)) - 1;

	if (sb->ipg == 0 || sb->ipg * inode_bytes % sb->bsize != 0 ||
	    sb->ncg * sb->ipg > UINT64_C(1) << 32)
		return "its number of inodes is impossible";
	if (sb->sblkno * sb->fsize + sb->sbsize > sb->cblkno * sb->fsize ||
	    sb->cblkno * sb->fsize + sb->cgsize > sb->iblkno * sb->fsize ||
	    sb->iblkno + sb->ipg * inode_bytes / sb->fsize > sb->dblkno ||
	    !metadata_fits(sb, last) ||
	    !fits_within(sb->cgoffset * (most_staggered & ~sb->cgmask), sb->dblkno, sb->fpg))
		return "the parts of a cylinder group overlap";
	if (sb->cgsize > sb->bsize || sb->contigsumsize > UINT8_MAX ||
	    ffs_group_places(sb, layout, dialect).end > sb->cgsize ||
	    (layout == FFS_OLD && sb->postblformat == FS_42POSTBLFMT &&
		(sb->cpg > STATIC_CYLINDERS || sb->ipg > STATIC_INODES)))
		return "the maps of a cylinder group do not fit its header";
	return NULL;
}

const char *
ffs_geometry_fault(const struct ffs_super *sb, enum ffs_layout layout, enum ffs_dialect dialect)
{
	bool wide = layout == FFS_UFS2;

	if (sb->magic == UNFINISHED_MAGIC)
		return "newfs did not finish";
	if (!is_power_of_two(sb->bsize) || !is_power_of_two(sb->fsize) ||
	    sb->bsize < MIN_BLOCK_BYTES || sb->bsize > MAX_BLOCK_BYTES ||
	    sb->fsize < SECTOR_BYTES || sb->fsize > sb->bsize ||
	    sb->bsize / sb->fsize > FFS_MAX_FRAG)
		return "its block or fragment size is impossible";
	if (sb->sbsize < FFS_SUPER_BYTES || sb->sbsize > FFS_SUPER_ROOM)
		return "its own size is impossible";
	if (sb->size == 0 || sb->size > (wide ? INT64_MAX / sb->fsize : INT32_MAX) ||
	    sb->fpg == 0 || sb->fpg % (sb->bsize / sb->fsize) != 0 ||
	    sb->ncg != div_up(sb->size, sb->fpg))
		return "its cylinder groups do not fit its size";
	if (sb->cssize < sb->ncg * ffs_counts_record.size_bytes[0] || sb->csaddr < sb->dblkno ||
	    !fits_within(sb->csaddr, summary_area(sb).count, sb->size))
		return "its summary area is impossible";
	if (sb->maxsymlinklen > (wide ? MAX_INLINE_BYTES : MAX_INLINE_BYTES / 2) ||
	    (wide && sb->maxsymlinklen <= 0))
		return "its limit for short links is impossible";
	return group_fault(sb, layout, dialect);
}

void
ffs_super_read(struct device *dev, uint64_t disk_offset, struct ffs_super_copy *copy)
{
	struct fsimg_error ignored;

	*copy = (struct ffs_super_copy){.disk_offset = disk_offset};
	if (!device_read(dev, copy->raw, FFS_SUPER_BYTES, disk_offset, &ignored)) {
		copy->fault = "it cannot be read";
		return;
	}
	copy->has_magic = ffs_super_recognise(copy->raw, &copy->how);
	if (!copy->has_magic) {
		copy->fault = "it has no FFS magic number";
		return;
	}
	record_decode(&ffs_super_record, copy->how, copy->raw, &copy->sb);
	copy->dialect = ffs_guess_dialect(dev, copy);
	record_decode(ffs_dialects[copy->dialect].fields, copy->how, copy->raw, &copy->sb);
	if (ffs_dialects[copy->dialect].translate_super != NULL)
		ffs_dialects[copy->dialect].translate_super(copy);
	copy->fault = ffs_geometry_fault(&copy->sb, copy->how.layout, copy->dialect);
	if (copy->fault == NULL &&
	    !device_read(dev, copy->raw, copy->sb.sbsize, disk_offset, &ignored))
		copy->fault = "it cannot be read";
}

/* clang-format off */
#define COMPARE(member) if (a->member != b->member) return #member

static const char *
differing_size(const struct ffs_super *a, const struct ffs_super *b)
{
	COMPARE(bsize);  COMPARE(fsize);  COMPARE(size);   COMPARE(dsize);
	COMPARE(ncg);    COMPARE(fpg);    COMPARE(ipg);    COMPARE(fsbtodb);
	COMPARE(sblkno); COMPARE(cblkno); COMPARE(iblkno); COMPARE(dblkno);
	COMPARE(csaddr); COMPARE(cssize); COMPARE(cgsize); COMPARE(sbsize);
	COMPARE(contigsumsize); COMPARE(maxsymlinklen);
	return NULL;
}

static const char *
differing_old_field(const struct ffs_super *a, const struct ffs_super *b)
{
	COMPARE(cgoffset); COMPARE(cgmask); COMPARE(cpg);      COMPARE(spc);
	COMPARE(nspf);     COMPARE(nrpos);  COMPARE(inodefmt); COMPARE(postblformat);
	return NULL;
}

static const char *
differing_derived(const struct ffs_super *a, const struct ffs_super *b)
{
	COMPARE(frag);   COMPARE(bmask);  COMPARE(fmask);  COMPARE(qbmask); COMPARE(qfmask);
	COMPARE(bshift); COMPARE(fshift); COMPARE(nindir); COMPARE(inopb);  COMPARE(fragshift);
	COMPARE(new_size); COMPARE(new_dsize); COMPARE(new_csaddr);
	return NULL;
}
/* clang-format on */

const char *
ffs_super_disagreement(const struct ffs_super_copy *a, const struct ffs_super_copy *b)
{
	bool wide = a->how.layout == FFS_UFS2;

	if (a->how.order != b->how.order || wide != (b->how.layout == FFS_UFS2))
		return "magic";

	const char *field = differing_size(&a->sb, &b->sb);

	return field != NULL || wide ? field : differing_old_field(&a->sb, &b->sb);
}

static void
widen_geometry(struct ffs_super *sb, enum ffs_layout layout)
{
	if (layout == FFS_UFS1) {
		sb->new_size = sb->size;
		sb->new_dsize = sb->dsize;
		sb->new_csaddr = sb->csaddr;
	}
}

const char *
ffs_super_inconsistency(const struct ffs_super_copy *copy)
{
	struct ffs_super derived = copy->sb;

	ffs_super_derive(&derived, copy->how.layout);
	widen_geometry(&derived, copy->how.layout);
	return differing_derived(&copy->sb, &derived);
}

bool
ffs_super_hash_holds(const struct ffs_super_copy *copy)
{
	return !ffs_has_hash(&copy->sb, CK_SUPERBLOCK) ||
	    copy->sb.ckhash == ffs_check_hash(copy->raw, copy->sb.sbsize, SUPER_HASH_AT);
}

bool
ffs_backup_read(
    const struct ffs *fs, uint64_t group, struct ffs_super_copy *copy, struct fsimg_error *err)
{
	const char *field;

	ffs_super_read(fs->vol.uncached, group_super_offset(&fs->sb, group), copy);
	if (copy->fault != NULL)
		error_set(err, FSIMG_DAMAGED, "%s", copy->fault);
	else if ((field = ffs_super_disagreement(copy, &fs->origin)) != NULL ||
	    (field = ffs_super_inconsistency(copy)) != NULL)
		error_set(err, FSIMG_DAMAGED, "its field %s is wrong", field);
	else if (!ffs_super_hash_holds(copy))
		error_set(err, FSIMG_DAMAGED, WRONG_HASH);
	else
		return true;
	return fail_within(
	    err, "the backup superblock of cylinder group %" PRIu64 " is unusable", group);
}

void
ffs_super_seal(const struct ffs *fs, uint8_t raw[FFS_SUPER_ROOM])
{
	struct ffs_super sb = {0};

	record_decode(&ffs_super_record, fs->how, raw, &sb);
	record_decode(ffs_dialects[fs->dialect].fields, fs->how, raw, &sb);
	if (ffs_has_hash(&sb, CK_SUPERBLOCK) && sb.sbsize >= FFS_SUPER_BYTES &&
	    sb.sbsize <= FFS_SUPER_ROOM)
		put32(raw + SUPER_HASH_AT, fs->how.order,
		    ffs_check_hash(raw, sb.sbsize, SUPER_HASH_AT));
}

void
ffs_super_encode(const struct ffs *fs, uint64_t disk_offset, uint8_t raw[FFS_SUPER_ROOM])
{
	struct ffs_super sb = fs->sb;

	widen_geometry(&sb, fs->how.layout);
	sb.old_time = sb.time;
	memcpy(sb.old_cstotal, &sb.cstotal, sizeof(sb.old_cstotal));
	if (sb.sblockactualloc != 0)
		sb.sblockactualloc = disk_offset;
	record_encode(&ffs_super_record, fs->how, &sb, raw);
	record_encode(ffs_dialects[fs->dialect].fields, fs->how, &sb, raw);
	ffs_super_seal(fs, raw);
}

bool
ffs_super_write(const struct ffs *fs, uint64_t disk_offset, struct fsimg_error *err)
{
	uint8_t raw[FFS_SUPER_ROOM];

	memcpy(raw, fs->origin.raw, sizeof(raw));
	ffs_super_encode(fs, disk_offset, raw);
	return device_write(fs->vol.dev, raw, fs->sb.sbsize, disk_offset, err);
}
