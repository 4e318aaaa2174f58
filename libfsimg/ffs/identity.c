#include "ffs/identity.h"

#include "disk/table.h"
#include "ffs/former.h"
#include "ffs/group.h"
#include "ffs/recover/sighting.h"
#include "ffs/super.h"
#include "recover/reachable.h"

#define HEADER_BYTES (2 * SECTOR_BYTES)

/* Enough of a volume to tell where things would lie. It is not closed. */
static void
sketch(struct ffs *fs, struct device *dev, const struct ffs_super_copy *copy)
{
	*fs = (struct ffs){.sb = copy->sb, .how = copy->how, .dialect = copy->dialect};
	ffs_set_geometry(fs);
	fs->vol.uncached = dev;
}

static bool
peek_header(const struct ffs *fs, uint64_t group, struct group_header *head)
{
	uint8_t raw[HEADER_BYTES];

	if (!table_peek(fs->vol.uncached, raw, sizeof(raw), group_header_offset(&fs->sb, group)))
		return false;
	record_decode(&group_header_record, fs->group_how, raw, head);
	return head->magic == GROUP_MAGIC;
}

static bool
group_fits(const struct ffs *fs, uint64_t group)
{
	struct group_header head;

	return group < fs->sb.ncg && peek_header(fs, group, &head) &&
	    group_header_fault(fs, &head, group) == NULL;
}

static bool
has_root(const struct ffs *fs)
{
	const struct volume *vol = &fs->vol;
	uint8_t raw[MAX_CHUNK_BYTES];
	struct inode root;
	uint64_t parent;

	if (!table_peek(vol->uncached, raw, vol->inode_bytes, ffs_inode_offset(fs, FSIMG_ROOT_INO)))
		return false;
	inode_decode(vol, raw, &root);
	return inode_is_directory(&root) &&
	    table_peek(vol->uncached, raw, vol->dir_chunk_bytes, addr_offset(vol, root.db[0])) &&
	    chunk_starts_directory(vol, raw, &parent) == FSIMG_ROOT_INO;
}

static bool
summary_fits(const struct ffs *fs)
{
	uint8_t raw[SECTOR_BYTES];
	struct group_header head;
	struct ffs_counts counts;

	if (!peek_header(fs, 0, &head) ||
	    !table_peek(fs->vol.uncached, raw, sizeof(raw), addr_offset(&fs->vol, fs->sb.csaddr)))
		return false;
	record_decode(&ffs_counts_record, (struct encoding){0, fs->how.order}, raw, &counts);
	return memcmp(&counts, &head.cs, sizeof(counts)) == 0;
}

/* Makers set these fields alike, though nothing makes them. Damage breaks at least one rule. */
static unsigned
rules_of_thumb(const struct ffs *fs)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t summary_bytes = sb->ncg * ffs_counts_record.size_bytes[0];
	bool is_43bsd = fs->vol.inode_layout == INODE_43BSD;
	const bool rules[] = {
	    sb->cblkno == sb->sblkno + round_up(div_up(FFS_SUPER_ROOM, sb->fsize), sb->frag),
	    sb->iblkno == sb->cblkno + sb->frag,
	    sb->dblkno == sb->iblkno + sb->ipg * fs->vol.inode_bytes / sb->fsize,
	    sb->csaddr == sb->dblkno,
	    sb->cssize == round_up(summary_bytes, sb->fsize),
	    sb->cgsize == round_up(fs->places.end, sb->fsize),
	    sb->sbsize == min_u64(round_up(FFS_SUPER_BYTES, sb->fsize), FFS_SUPER_ROOM),
	    sb->dsize + sb->sblkno + sb->ncg * (sb->dblkno - sb->sblkno) + summary_area(sb).count ==
		sb->size,
	    sb->fsbtodb == log2_u64(sb->fsize / SECTOR_BYTES),
	    sb->maxsymlinklen == (is_43bsd ? 0 : (int64_t)pointer_area_bytes(&fs->vol)),
	    sb->inodefmt == FS_44INODEFMT || sb->inodefmt == -1 || sb->inodefmt == 0,
	    sb->postblformat == FS_DYNAMICPOSTBLFMT || sb->postblformat == FS_42POSTBLFMT,
	    sb->nspf == sb->fsize / SECTOR_BYTES,
	    sb->cpg * sb->spc == sb->fpg * sb->nspf,
	    sb->cgoffset != 0 || sb->cgmask == UINT32_MAX,
	    sb->cgoffset == 0 || sb->cgmask != UINT32_MAX,
	};
	unsigned kept = 0;

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		kept += rules[i];
	return kept;
}

unsigned
ffs_super_score(struct device *dev, const struct ffs_super_copy *copy)
{
	struct ffs fs;

	sketch(&fs, dev, copy);

	unsigned groups = (unsigned)group_fits(&fs, 0) + group_fits(&fs, fs.sb.ncg > 1) +
	    group_fits(&fs, fs.sb.ncg - 1);

	return ROOT_POINTS * has_root(&fs) + GROUP_POINTS * groups + rules_of_thumb(&fs) +
	    summary_fits(&fs) + (ffs_super_inconsistency(copy) == NULL) +
	    ffs_super_hash_holds(copy);
}

/* Groups are evenly spaced, so a volume that starts a group further in has backups in place too. */
bool
ffs_super_is_displaced(struct device *dev, const struct ffs_super_copy *copy)
{
	uint64_t group = copy->disk_offset / copy->sb.fsize / copy->sb.fpg;
	struct group_header head;
	struct sighting found;
	struct ffs fs;

	sketch(&fs, dev, copy);
	if (has_root(&fs))
		return false;
	if (peek_header(&fs, group, &head))
		return head.cgx != group && head.cgx < fs.sb.ncg;
	return ffs_sight(dev, copy->raw, copy->disk_offset, &found) && found.seen.offset_bytes != 0;
}

static bool
is_own_copy(const struct ffs *fs, uint64_t disk_offset)
{
	struct ffs_super_copy copy;

	ffs_super_read(fs->vol.uncached, disk_offset, &copy);
	return copy.fault == NULL && ffs_super_disagreement(&copy, &fs->origin) == NULL;
}

static uint64_t
shape_of(const struct ffs *fs)
{
	const struct ffs_super *sb = &fs->sb;
	const uint64_t fields[] = {sb->magic, fs->how.order, sb->bsize, sb->fsize, sb->fpg, sb->ipg,
	    sb->sblkno, sb->cblkno, sb->iblkno, sb->dblkno, sb->csaddr, sb->cssize, sb->cgsize,
	    sb->sbsize, sb->contigsumsize, (uint64_t)sb->maxsymlinklen, sb->cgoffset, sb->cgmask,
	    fs->vol.inode_layout};

	return hash_fields(fields, COUNT_OF(fields));
}

static void
weigh(struct volume *vol, struct evidence *evidence)
{
	const struct ffs *fs = ffs_of(vol);
	const struct ffs_super *sb = &fs->sb;
	uint64_t groups = min_u64(sb->ncg, fs->groups_present);

	*evidence = (struct evidence){.id = sb->id[0] << 32 | sb->id[1],
	    .shape = shape_of(fs),
	    .size_bytes = vol->size_bytes,
	    .time = sb->time,
	    .superblock_offset = fs->origin.disk_offset,
	    .dissent_offset = fs->origin.dissent_offset,
	    .has_primary = is_own_copy(fs, fs->primary_offset),
	    .has_root = has_root(fs)};
	for (uint64_t i = 0; i < min_u64(groups, SAMPLES); i++) {
		uint64_t group = sample_index(i, groups), at = group_super_offset(sb, group);
		struct group_header head;

		count_landmark(evidence, at, is_own_copy(fs, at));
		count_landmark(evidence, group_header_offset(sb, group),
		    peek_header(fs, group, &head) && head.cgx == group);
	}
}

static bool
list_superblocks(struct volume *vol, range_list *ranges, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(vol);
	uint64_t groups = min_u64(fs->sb.ncg, fs->groups_present);

	for (uint64_t i = 0; i <= groups; i++) {
		uint64_t at = i == 0 ? fs->primary_offset : group_super_offset(&fs->sb, i - 1);

		if (is_own_copy(fs, at) && !add_range(ranges, at, fs->sb.sbsize, err))
			return false;
	}
	return true;
}

static bool
may_hold_file(struct volume *vol, uint64_t disk_offset)
{
	return ffs_run_is_data(
	    &ffs_of(vol)->sb, (struct frag_run){disk_offset / vol->addr_bytes, 1});
}

const struct identity_ops ffs_identity_ops = {
    weigh, list_superblocks, may_hold_file, ffs_list_contents, ffs_trace_former, ffs_revive, NULL};

/* A primary that its backups outvote may yet be right about whose volume this is. */
bool
ffs_is_writable(const struct volume *vol, struct fsimg_error *err)
{
	const struct ffs *fs = (const struct ffs *)vol;
	const struct dialect *dialect = &ffs_dialects[fs->dialect];
	struct ffs_super_copy primary;

	if (!dialect->is_read_only && vol->from_backup) {
		ffs_super_read(vol->uncached, fs->primary_offset, &primary);
		if (primary.fault == NULL)
			dialect = &ffs_dialects[primary.dialect];
	}
	return !dialect->is_read_only ||
	    fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_SALVAGE,
		"it is in the %s dialect of FFS, which is never written to", dialect->name);
}
