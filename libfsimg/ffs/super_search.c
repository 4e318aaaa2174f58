/* Choosing the superblock: the primary, or a backup that has to be searched for. */
#include "ffs/identity.h"
#include "ffs/super.h"
#include "io/sector_scan.h"

#define SEARCH_LIMIT_BYTES (256 * MIB) /* of data, so that a wrong file is refused quickly */
#define FIRST_BACKUP_BYTES (512 * KIB) /* the backup in group 0 is always within this */
#define MAGIC_AT (FFS_SUPER_BYTES - 4)
#define RECOVERY_GROUPS 16 /* that are tried */
#define CONFIRMED_POINTS 8 /* for a copy that another agrees with */
#define CANDIDATES_MOST 256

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

/* Within one second, the emptier one is the newer. */
static bool
is_later(const struct ffs_super *a, const struct ffs_super *b)
{
	if (a->time != b->time)
		return a->time > b->time;
	return a->ncg * a->ipg - a->cstotal.nifree < b->ncg * b->ipg - b->cstotal.nifree;
}

/*
 * An earlier volume may have left its primary at another place. The groups and the root tell which
 * is the present one, or failing that the time.
 */
static void
keep_better(struct device *dev, struct ffs_super_copy *copy, const struct ffs_super_copy *other)
{
	unsigned ours = ffs_super_score(dev, copy) / GROUP_POINTS,
		 theirs = ffs_super_score(dev, other) / GROUP_POINTS;
	uint64_t loser = other->disk_offset;

	if (ffs_super_disagreement(copy, other) == NULL)
		return;
	if (theirs > ours || (theirs == ours && is_later(&other->sb, &copy->sb))) {
		loser = copy->disk_offset;
		*copy = *other;
	}
	if (theirs == ours)
		copy->dissent_offset = loser;
}

/* With large blocks, a backup can lie at one of the other places for a primary. */
void
ffs_primary_read(struct device *dev, struct ffs_super_copy *copy)
{
	struct ffs_super_copy other;

	*copy = (struct ffs_super_copy){.fault = "it has no FFS magic number"};
	for (size_t i = 0; i < COUNT_OF(primary_places); i++) {
		ffs_super_read(dev, primary_places[i], &other);
		if (other.fault == NULL && ffs_primary_offset(&other) != other.disk_offset)
			continue;
		if (other.fault == NULL && copy->fault == NULL)
			keep_better(dev, copy, &other);
		else if (other.has_magic && (other.fault == NULL || !copy->has_magic))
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

	return group < copy->sb.ncg && group_super_offset(&copy->sb, group) == disk_offset &&
	    !ffs_super_is_displaced(dev, copy);
}

static bool
agrees_at(struct device *dev, uint64_t disk_offset, const struct ffs_super_copy *copy)
{
	struct ffs_super_copy other;

	ffs_super_read(dev, disk_offset, &other);
	return other.fault == NULL && ffs_super_disagreement(copy, &other) == NULL;
}

/* Whether another copy, where this one expects it, has the same geometry. */
static bool
is_confirmed(struct device *dev, const struct ffs_super_copy *copy)
{
	const uint64_t groups[] = {0, 1, 2, copy->sb.ncg - 1};

	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		uint64_t at = group_super_offset(&copy->sb, groups[i]);

		if (groups[i] < copy->sb.ncg && at != copy->disk_offset && agrees_at(dev, at, copy))
			return true;
	}
	return false;
}

static unsigned
score_of(struct device *dev, const struct ffs_super_copy *copy)
{
	return ffs_super_score(dev, copy) + CONFIRMED_POINTS * is_confirmed(dev, copy);
}

/* The best backup so far. */
struct search {
	struct device *dev;
	struct ffs_super_copy best;
	unsigned score, tried;
	bool is_over;
};

/* A backup that a group and another backup bear out is as good as any. */
static void
consider(struct search *search, uint64_t disk_offset)
{
	struct ffs_super_copy copy;

	if (search->is_over || !is_backup_at(search->dev, disk_offset, &copy))
		return;

	unsigned score = score_of(search->dev, &copy);

	if (search->tried++ == 0 || score > search->score) {
		search->best = copy;
		search->score = score;
	}
	search->is_over = search->tried == CANDIDATES_MOST ||
	    (score >= GROUP_POINTS && ffs_super_hash_holds(&copy) &&
		(copy.sb.ncg == 1 || is_confirmed(search->dev, &copy)));
}

/* Even a damaged copy may still know where the backups are. */
static void
follow(struct search *search, const struct ffs_super *sb)
{
	const uint64_t places[] = {
	    group_super_offset(sb, 0), group_super_offset(sb, 1), group_super_offset(sb, 2)};

	for (size_t i = 0; i < COUNT_OF(places); i++)
		consider(search, places[i]);
}

static void
follow_recovery_block(struct search *search)
{
	uint8_t raw[4 * RECOVERY_WORDS];
	uint64_t word[RECOVERY_WORDS];
	struct fsimg_error ignored;

	if (search->is_over ||
	    !device_read(search->dev, raw, sizeof(raw), UFS2_SUPER_AT - sizeof(raw), &ignored))
		return;
	for (size_t i = 0; i < RECOVERY_WORDS; i++)
		word[i] = get32(raw + 4 * i, get32(raw, BIG) == UFS2_MAGIC ? BIG : LITTLE);
	if (word[RECOVERY_MAGIC] != UFS2_MAGIC ||
	    word[RECOVERY_FSBTODB] > log2_u64(MAX_BLOCK_BYTES))
		return;
	for (uint64_t group = 0; group < min_u64(word[RECOVERY_NCG], RECOVERY_GROUPS); group++) {
		uint64_t addr = group * word[RECOVERY_FPG] + word[RECOVERY_SBLKNO];

		consider(search, mul_capped(addr << word[RECOVERY_FSBTODB], SECTOR_BYTES));
	}
}

static bool
is_magic(uint32_t word)
{
	return word == UFS1_MAGIC || word == UFS2_MAGIC || word == UFS2EA_MAGIC;
}

static void
scan_for_backup(struct search *search, uint64_t limit_bytes)
{
	const uint64_t before_magic = MAGIC_AT - MAGIC_AT % SECTOR_BYTES;
	struct sector_scan scan;
	const uint8_t *sector;

	sector_scan_open(&scan, search->dev, before_magic, UINT64_MAX);
	for (uint64_t seen = 0;
	     !search->is_over && seen < limit_bytes && (sector = sector_scan_next(&scan)) != NULL;
	     seen += SECTOR_BYTES) {
		const uint8_t *word = sector + MAGIC_AT % SECTOR_BYTES;

		if (is_magic(get32(word, LITTLE)) || is_magic(get32(word, BIG)))
			consider(search, scan.offset - before_magic);
	}
	if (search->tried > 0)
		follow(search, &search->best.sb);
}

static bool
puts_files_elsewhere(const struct ffs_super *a, const struct ffs_super *b)
{
	return a->bsize != b->bsize || a->fsize != b->fsize || a->size != b->size ||
	    a->fpg != b->fpg || a->ipg != b->ipg || a->iblkno != b->iblkno ||
	    a->dblkno != b->dblkno || a->csaddr != b->csaddr;
}

/*
 * Damage can leave a geometry that is possible, and yet not the volume's. But backups may also be
 * left from before a resize, or from another volume, and then the groups side with the primary.
 */
static const char *
why_outvoted(struct ffs_super_copy *primary, struct search *search)
{
	const struct ffs_super_copy *backup = &search->best;
	bool hash_holds = ffs_super_hash_holds(primary);

	if (hash_holds && is_confirmed(search->dev, primary))
		return NULL;
	follow(search, &primary->sb);
	scan_for_backup(search, FIRST_BACKUP_BYTES);
	if (search->tried == 0)
		return NULL;
	if (ffs_super_disagreement(primary, backup) == NULL)
		return !hash_holds && ffs_super_hash_holds(backup) ? WRONG_HASH : NULL;

	unsigned score = score_of(search->dev, primary);
	bool is_same_volume = memcmp(primary->sb.id, backup->sb.id, sizeof(primary->sb.id)) == 0;

	if (search->score > score + (is_same_volume ? 0 : GROUP_POINTS))
		return OUTVOTED;
	if (search->score == score && puts_files_elsewhere(&primary->sb, &backup->sb))
		primary->dissent_offset = backup->disk_offset;
	return NULL;
}

bool
ffs_super_find(struct device *dev, struct ffs_super_copy *copy, const char **primary_fault,
    struct fsimg_error *err)
{
	struct search search = {.dev = dev};

	ffs_primary_read(dev, copy);
	*primary_fault = copy->fault != NULL ? copy->fault : why_outvoted(copy, &search);
	if (*primary_fault == NULL)
		return true;
	if (copy->fault != NULL) {
		if (copy->has_magic)
			follow(&search, &copy->sb);
		follow_recovery_block(&search);
		scan_for_backup(&search, SEARCH_LIMIT_BYTES);
	}
	if (search.tried > 0) {
		*copy = search.best;
		return true;
	}
	if (!copy->has_magic)
		return fail(err, FSIMG_NOT_A_VOLUME, "no FFS superblock");
	return fail(err, FSIMG_DAMAGED,
	    "the FFS superblock is unusable (%s), and no backup was found", copy->fault);
}
