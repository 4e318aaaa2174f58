/* Choosing the superblock: the primary, or a backup that has to be searched for. */
#include "ffs/super.h"

#define SEARCH_LIMIT_BYTES (256 * MIB) /* of data, so that a wrong file is refused quickly */
#define FIRST_BACKUP_BYTES (512 * KIB) /* the backup in group 0 is always within this */
#define SCAN_BYTES (64 * KIB)
#define RECOVERY_GROUPS 16 /* that are tried */

/* FreeBSD's recovery block: five words just below the UFS2 superblock. */
enum {
	RECOVERY_MAGIC,
	RECOVERY_FSBTODB,
	RECOVERY_SBLKNO,
	RECOVERY_FPG,
	RECOVERY_NCG,
	RECOVERY_WORDS
};

/* In the order that kernels try them. */
static const uint64_t primary_places[] = {UFS2_SUPER_AT, UFS1_SUPER_AT, 0, 256 * KIB};

uint64_t
ffs_primary_offset(const struct ffs_super_copy *copy)
{
	for (size_t i = 0; copy->how.layout != FFS_OLD && i < COUNT_OF(primary_places); i++) {
		if (copy->sb.sblockloc == primary_places[i])
			return primary_places[i];
	}
	return copy->how.layout == FFS_UFS2 ? UFS2_SUPER_AT : UFS1_SUPER_AT;
}

/* With large blocks, a backup can lie at one of the other places for a primary. */
void
ffs_primary_read(struct device *dev, struct ffs_super_copy *copy)
{
	struct ffs_super_copy other;

	*copy = (struct ffs_super_copy){.fault = "it has no FFS magic number"};
	for (size_t i = 0; i < COUNT_OF(primary_places) && copy->fault != NULL; i++) {
		ffs_super_read(dev, primary_places[i], &other);
		if (other.fault == NULL && ffs_primary_offset(&other) != other.disk_offset)
			continue;
		if (other.has_magic && (other.fault == NULL || !copy->has_magic))
			*copy = other;
	}
}

bool
ffs_probe(struct device *dev)
{
	struct ffs_super_copy copy;

	ffs_primary_read(dev, &copy);
	return copy.has_magic;
}

/* Lying where its own geometry says tells a backup from the superblock of an image in a file. */
static bool
is_backup_at(struct device *dev, uint64_t disk_offset, struct ffs_super_copy *copy)
{
	ffs_super_read(dev, disk_offset, copy);
	if (copy->fault != NULL)
		return false;

	uint64_t group = disk_offset / copy->sb.fsize / copy->sb.fpg;

	return group < copy->sb.ncg && group_super_offset(&copy->sb, group) == disk_offset;
}

/* Whether another copy, where this one expects it, has the same geometry. */
static bool
is_confirmed(struct device *dev, const struct ffs_super_copy *copy)
{
	const uint64_t groups[] = {0, 1, 2, copy->sb.ncg - 1};
	struct ffs_super_copy other;

	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		uint64_t at = group_super_offset(&copy->sb, groups[i]);

		if (groups[i] < copy->sb.ncg && at != copy->disk_offset &&
		    is_backup_at(dev, at, &other) && ffs_super_disagreement(copy, &other) == NULL)
			return true;
	}
	return false;
}

static bool
recover_backup(struct device *dev, struct ffs_super_copy *copy)
{
	uint8_t raw[4 * RECOVERY_WORDS];
	uint64_t word[RECOVERY_WORDS];
	struct fsimg_error ignored;

	if (!device_read(dev, raw, sizeof(raw), UFS2_SUPER_AT - sizeof(raw), &ignored))
		return false;
	for (size_t i = 0; i < RECOVERY_WORDS; i++)
		word[i] = get32(raw + 4 * i, get32(raw, BIG) == UFS2_MAGIC ? BIG : LITTLE);
	if (word[RECOVERY_MAGIC] != UFS2_MAGIC ||
	    word[RECOVERY_FSBTODB] > log2_u64(MAX_BLOCK_BYTES))
		return false;
	for (uint64_t group = 0; group < min_u64(word[RECOVERY_NCG], RECOVERY_GROUPS); group++) {
		uint64_t addr = group * word[RECOVERY_FPG] + word[RECOVERY_SBLKNO];

		if (is_backup_at(
			dev, mul_capped(addr << word[RECOVERY_FSBTODB], SECTOR_BYTES), copy))
			return true;
	}
	return false;
}

/* Even a damaged primary may still know where the backups are. */
static bool
follow_primary(struct device *dev, const struct ffs_super *sb, struct ffs_super_copy *copy)
{
	return is_backup_at(dev, group_super_offset(sb, 0), copy) ||
	    is_backup_at(dev, group_super_offset(sb, 1), copy);
}

static bool
scan_for_backup(struct device *dev, uint64_t limit_bytes, struct ffs_super_copy *copy)
{
	uint8_t buffer[SCAN_BYTES + FFS_SUPER_BYTES];
	uint64_t at = 0;

	for (uint64_t seen = 0; seen < limit_bytes && at < dev->size_bytes;
	     seen += SCAN_BYTES, at += SCAN_BYTES) {
		at = device_next_data(dev, at) / SECTOR_BYTES * SECTOR_BYTES;

		uint64_t length = min_u64(sizeof(buffer), dev->size_bytes - at);
		struct fsimg_error ignored;
		struct encoding how;

		if (!device_read(dev, buffer, length, at, &ignored))
			continue;
		for (uint64_t i = 0; i + FFS_SUPER_BYTES <= length; i += SECTOR_BYTES) {
			if (ffs_super_recognise(buffer + i, &how) &&
			    is_backup_at(dev, at + i, copy))
				return true;
		}
	}
	return false;
}

/* The groups show a resize that left the backups behind. */
static bool
last_group_agrees(struct device *dev, const struct ffs_super_copy *copy)
{
	uint64_t last = copy->sb.ncg - 1;
	uint8_t raw[SECTOR_BYTES];
	struct group_header head;
	struct fsimg_error ignored;

	if (!device_read(dev, raw, sizeof(raw), group_header_offset(&copy->sb, last), &ignored))
		return false;
	record_decode(
	    &group_header_record, (struct encoding){GROUP_DYNAMIC, copy->how.order}, raw, &head);
	return head.magic == GROUP_MAGIC && head.cgx == last &&
	    head.ndblk == group_frags(&copy->sb, last);
}

/* Damage can leave a geometry that is possible, and yet not the volume's. */
static bool
is_outvoted(struct device *dev, const struct ffs_super_copy *primary, struct ffs_super_copy *backup)
{
	if (is_confirmed(dev, primary) || !scan_for_backup(dev, FIRST_BACKUP_BYTES, backup) ||
	    memcmp(primary->sb.id, backup->sb.id, sizeof(primary->sb.id)) != 0 ||
	    ffs_super_disagreement(primary, backup) == NULL)
		return false;
	if (primary->sb.size != backup->sb.size && last_group_agrees(dev, primary))
		return false;
	return is_confirmed(dev, backup) || ffs_super_inconsistency(primary) != NULL ||
	    !ffs_super_hash_holds(primary);
}

/* The first backup found may itself be damaged; the next one, if others agree with it, is not. */
static void
prefer_confirmed(struct device *dev, struct ffs_super_copy *backup)
{
	struct ffs_super_copy next;

	if (!is_confirmed(dev, backup) &&
	    is_backup_at(dev, group_super_offset(&backup->sb, 1), &next) &&
	    is_confirmed(dev, &next))
		*backup = next;
}

bool
ffs_super_find(struct device *dev, struct ffs_super_copy *copy, const char **primary_fault,
    struct fsimg_error *err)
{
	struct ffs_super_copy backup;

	ffs_primary_read(dev, copy);
	*primary_fault = copy->fault;
	if (copy->fault == NULL) {
		if (is_outvoted(dev, copy, &backup)) {
			*primary_fault = OUTVOTED;
			*copy = backup;
		}
		return true;
	}
	if ((copy->has_magic && follow_primary(dev, &copy->sb, &backup)) ||
	    recover_backup(dev, &backup) || scan_for_backup(dev, SEARCH_LIMIT_BYTES, &backup)) {
		prefer_confirmed(dev, &backup);
		*copy = backup;
		return true;
	}
	if (!copy->has_magic)
		return fail(err, FSIMG_NOT_A_VOLUME, "no FFS superblock");
	return fail(err, FSIMG_DAMAGED,
	    "the FFS superblock is unusable (%s), and no backup was found", copy->fault);
}
