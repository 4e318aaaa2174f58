#include "lfs/super.h"

#include "io/sector_scan.h"
#include "lfs/identity.h"
#include "lfs/recover/sighting.h"

#define CHECKSUM_AT (LFS_SUPER_BYTES - 4)
#define SEARCH_LIMIT_BYTES (256 * MIB) /* of data, so that a wrong file is refused quickly */

bool
lfs_super_recognise(const uint8_t *raw, struct encoding *how)
{
	for (enum byte_order order = LITTLE; order <= BIG; order++) {
		uint32_t magic = get32(raw, order);

		if (magic == LFS64_MAGIC)
			*how = (struct encoding){LFS_64, order};
		else if (magic == LFS32_MAGIC)
			*how =
			    (struct encoding){get32(raw + 4, order) == 1 ? LFS_V1 : LFS_32, order};
		else
			continue;
		return true;
	}
	return false;
}

bool
lfs_probe(struct device *dev)
{
	struct lfs_super_copy copy;

	lfs_super_read(dev, LFS_PAD_BYTES, &copy);
	return copy.has_magic;
}

static bool
is_fragment_multiple(const struct lfs_super *sb, uint64_t bytes, uint64_t most)
{
	return bytes != 0 && bytes % sb->fsize == 0 && bytes <= most;
}

const char *
lfs_geometry_fault(const struct lfs_super *sb, struct encoding how)
{
	bool v1 = how.layout == LFS_V1;

	if (sb->version != (v1 ? 1 : 2))
		return "its version is unknown";
	if (!is_power_of_two(sb->bsize) || !is_power_of_two(sb->fsize) ||
	    sb->fsize < SECTOR_BYTES || sb->fsize > sb->bsize || sb->bsize > MAX_BLOCK_BYTES)
		return "its block or fragment size is impossible";
	if (!v1 &&
	    !(is_fragment_multiple(sb, sb->sumsize, MAX_BLOCK_BYTES) &&
		is_fragment_multiple(sb, sb->ibsize, MAX_BLOCK_BYTES)))
		return "its summary or inode block size is impossible";

	struct lfs fs = {.sb = *sb, .how = how};
	uint64_t bytes = v1 ? sb->ssize * sb->bsize : sb->ssize;

	if (!is_fragment_multiple(sb, bytes, UINT32_MAX) || bytes <= sb->bsize)
		return "its segment size is impossible";
	lfs_set_geometry(&fs);
	if (sb->nseg < 2 || fs.segment0_addr > INT32_MAX || fs.vol.size_bytes > INT64_MAX ||
	    (!v1 && segment_start(&fs, sb->nseg) > sb->size))
		return "its segments do not fit its size";
	if (sb->cleansz == 0 || sb->segtabsz < div_up(sb->nseg, fs.seguses_per_block))
		return "its segment table is too small";
	return NULL;
}

void
lfs_super_read(struct device *dev, uint64_t disk_offset, struct lfs_super_copy *copy)
{
	struct fsimg_error ignored;

	*copy = (struct lfs_super_copy){.disk_offset = disk_offset};
	if (!device_read(dev, copy->raw, sizeof(copy->raw), disk_offset, &ignored)) {
		copy->fault = "it cannot be read";
		return;
	}
	copy->has_magic = lfs_super_recognise(copy->raw, &copy->how);
	if (!copy->has_magic) {
		copy->fault = "it has no LFS magic number";
		return;
	}
	record_decode(&lfs_super_record, copy->how, copy->raw, &copy->sb);
	copy->fault = lfs_geometry_fault(&copy->sb, copy->how);
	if (copy->fault == NULL &&
	    copy->sb.cksum != lfs_checksum(copy->raw, CHECKSUM_AT, copy->how.order))
		copy->fault = "its checksum is wrong";
}

void
lfs_super_read_copy(const struct lfs *fs, size_t index, struct lfs_super_copy *copy)
{
	const struct lfs_super *ours = &fs->sb, *theirs = &copy->sb;

	lfs_super_read(fs->vol.uncached,
	    index == 0 ? LFS_PAD_BYTES : addr_offset(&fs->vol, ours->sboffs[index]), copy);
	if (copy->fault == NULL &&
	    (copy->how.layout != fs->how.layout || copy->how.order != fs->how.order ||
		theirs->ident != ours->ident || theirs->bsize != ours->bsize ||
		theirs->fsize != ours->fsize || theirs->ssize != ours->ssize))
		copy->fault = "it describes another volume";
}

void
lfs_super_encode(const struct lfs_super *sb, struct encoding how, uint8_t raw[LFS_SUPER_BYTES])
{
	record_encode(&lfs_super_record, how, sb, raw);
	put32(raw + CHECKSUM_AT, how.order, lfs_checksum(raw, CHECKSUM_AT, how.order));
}

static uint64_t
place_of(const struct lfs_super_copy *copy, size_t index)
{
	uint64_t unit = copy->how.layout == LFS_V1 ? SECTOR_BYTES : copy->sb.fsize;

	return index == 0 ? LFS_PAD_BYTES : mul_capped(copy->sb.sboffs[index], unit);
}

/* Backups are evenly spaced, so a volume that starts further in may have some in place too. */
static bool
is_displaced(struct device *dev, const struct lfs_super_copy *copy)
{
	struct lfs fs = {.sb = copy->sb, .how = copy->how};
	struct sighting found;

	lfs_set_geometry(&fs);
	if (lfs_log_is_in_place(dev, &fs) || !lfs_sight(dev, copy->raw, copy->disk_offset, &found))
		return false;

	struct window other = window_onto(dev, found.seen.offset_bytes, UINT64_MAX);

	return lfs_log_is_in_place(&other.dev, &fs);
}

/* A backup lists its own place, which tells it from the superblock of an image stored as a file. */
static bool
is_backup_at(struct device *dev, uint64_t disk_offset, struct lfs_super_copy *copy)
{
	lfs_super_read(dev, disk_offset, copy);
	for (size_t i = 1; copy->fault == NULL && i < LFS_SUPERBLOCKS; i++) {
		if (copy->sb.sboffs[i] != 0 && place_of(copy, i) == disk_offset)
			return !is_displaced(dev, copy);
	}
	return false;
}

/* Tries where newfs_lfs would have put the backups, for the usual segment sizes. */
static bool
guess_backup(struct device *dev, struct lfs_super_copy *copy)
{
	for (uint64_t index = 1; index < LFS_SUPERBLOCKS; index++) {
		for (uint64_t bytes = 32 * KIB; bytes <= 64 * MIB; bytes *= 2) {
			uint64_t interval =
			    max_u64(5, sub_capped(dev->size_bytes, LFS_PAD_BYTES) / bytes / 10);
			uint64_t at = index * interval * bytes;

			if (is_backup_at(dev, at, copy) ||
			    is_backup_at(dev, at + LFS_PAD_BYTES, copy))
				return true;
		}
	}
	return false;
}

static bool
scan_for_backup(struct device *dev, struct lfs_super_copy *copy)
{
	struct sector_scan scan;
	const uint8_t *sector;
	struct encoding how;

	sector_scan_open(&scan, dev, 0, UINT64_MAX);
	for (uint64_t seen = 0;
	     seen < SEARCH_LIMIT_BYTES && (sector = sector_scan_next(&scan)) != NULL;
	     seen += SECTOR_BYTES) {
		if (lfs_super_recognise(sector, &how) && is_backup_at(dev, scan.offset, copy))
			return true;
	}
	return false;
}

bool
lfs_same_format(const struct lfs_super *a, const struct lfs_super *b)
{
	return a->magic == b->magic && a->version == b->version && a->ident == b->ident &&
	    a->bsize == b->bsize && a->fsize == b->fsize && a->ssize == b->ssize &&
	    a->sumsize == b->sumsize && a->ibsize == b->ibsize && a->s0addr == b->s0addr &&
	    a->cleansz == b->cleansz && (a->minfreeseg == b->minfreeseg || a->nseg != b->nseg) &&
	    (a->maxsymlinklen == 0) == (b->maxsymlinklen == 0);
}

bool
lfs_same_geometry(const struct lfs_super *a, const struct lfs_super *b)
{
	return lfs_same_format(a, b) && a->size == b->size && a->nseg == b->nseg &&
	    a->segtabsz == b->segtabsz && memcmp(a->sboffs, b->sboffs, sizeof(a->sboffs)) == 0;
}

/* How many of the copies that this one lists agree with it, itself included. */
static unsigned
votes_for(struct device *dev, const struct lfs_super_copy *copy, unsigned enough)
{
	struct lfs_super_copy other;
	unsigned votes = 1;

	for (size_t i = 0; i < LFS_SUPERBLOCKS && votes < enough; i++) {
		if (place_of(copy, i) == copy->disk_offset)
			continue;
		lfs_super_read(dev, place_of(copy, i), &other);
		votes += other.fault == NULL && lfs_same_geometry(&other.sb, &copy->sb);
	}
	return votes;
}

/* Backups may be left from before a resize, or from the volume before this one. */
static bool
is_outdated_by(
    struct device *dev, const struct lfs_super_copy *backup, const struct lfs_super_copy *copy)
{
	struct lfs fs = {.sb = copy->sb, .how = copy->how};

	lfs_set_geometry(&fs);
	if (backup->sb.ident != copy->sb.ident)
		return lfs_log_bears_ident(dev, &fs);
	return lfs_same_format(&backup->sb, &copy->sb) && backup->sb.size != copy->sb.size &&
	    backup->sb.nseg != copy->sb.nseg;
}

static bool
wins_against(
    struct device *dev, const struct lfs_super_copy *other, const struct lfs_super_copy *copy)
{
	return other->fault == NULL && !lfs_same_geometry(&other->sb, &copy->sb) &&
	    votes_for(dev, other, 2) == 2 && !is_outdated_by(dev, other, copy);
}

bool
lfs_super_is_outvoted(
    struct device *dev, const struct lfs_super_copy *copy, struct lfs_super_copy *winner)
{
	if (votes_for(dev, copy, 2) == 2)
		return false;
	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++) {
		lfs_super_read(dev, place_of(copy, i), winner);
		if (wins_against(dev, winner, copy))
			return true;
	}
	return guess_backup(dev, winner) && wins_against(dev, winner, copy);
}

/* Such a volume is never changed, so a repair would not get as far as the vote. */
static bool
looks_read_only(const struct device *dev, const struct lfs_super_copy *copy)
{
	return copy->how.layout == LFS_V1 ||
	    mul_capped(copy->sb.size, copy->sb.fsize) > dev->size_bytes;
}

bool
lfs_super_find(struct device *dev, struct lfs_super_copy *copy, struct fsimg_error *err)
{
	struct lfs_super_copy primary;

	lfs_super_read(dev, LFS_PAD_BYTES, &primary);
	*copy = primary;
	if (primary.fault == NULL) {
		if (!looks_read_only(dev, &primary) || !lfs_super_is_outvoted(dev, &primary, copy))
			*copy = primary;
		return true;
	}

	/* Even a damaged primary may still know where the backups are. */
	for (size_t i = 1; primary.has_magic && i < LFS_SUPERBLOCKS; i++) {
		if (is_backup_at(dev, mul_capped(primary.sb.sboffs[i], primary.sb.fsize), copy))
			return true;
	}
	if (guess_backup(dev, copy) || scan_for_backup(dev, copy))
		return true;
	*copy = primary;
	if (!primary.has_magic)
		return fail(err, FSIMG_NOT_A_VOLUME, "no LFS superblock");
	return fail(err, FSIMG_DAMAGED,
	    "the LFS superblock is unusable (%s), and no backup was found", primary.fault);
}
