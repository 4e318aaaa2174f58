/* The superblocks. */
#include "lfs/super.h"
#include "lfs/check/check.h"
#include "ufs/blockmap.h"

#define MAX_MINFREE 99
#define USUAL_MINFREE 10

static uint64_t
superblock_count(const struct lfs_super *sb)
{
	uint64_t count = 0;

	for (size_t i = 0; i < LFS_SUPERBLOCKS; i++)
		count += sb->sboffs[i] != 0;
	return count;
}

void
lfs_derive_fields(const struct lfs *fs, struct lfs_super *sb)
{
	const struct volume *vol = &fs->vol;

	sb->frag = sb->bsize / sb->fsize;
	sb->inopb = fs->inodes_per_block;
	sb->ifpb = fs->entries_per_block;
	sb->sepb = fs->seguses_per_block;
	sb->nindir = vol->pointers_per_block;
	sb->bmask = sb->bsize - 1;
	sb->bshift = log2_u64(sb->bsize);
	sb->ffmask = sb->fsize - 1;
	sb->ffshift = log2_u64(sb->fsize);
	sb->fbmask = sb->frag - 1;
	sb->fbshift = log2_u64(sb->frag);
	sb->maxfilesize = max_file_bytes(vol);
	sb->maxsymlinklen = (int64_t)vol->inline_link_limit;
	sb->minfree = sb->minfree > MAX_MINFREE ? USUAL_MINFREE : sb->minfree;
	if (fs->how.layout == LFS_V1)
		return;
	sb->ifile = fs->how.layout == LFS_32 ? IFILE_INO : 0;
	sb->inodefmt = 0;
	sb->fsbpseg = fs->segment_addrs;
	if (sb->s0addr <= fs->pad_addrs)
		sb->sboffs[0] = fs->pad_addrs;
	if (sb->minfreeseg < sb->nseg)
		sb->dsize = sub_capped((sb->nseg - sb->minfreeseg) * fs->segment_addrs,
		    fs->pad_addrs * superblock_count(sb));
}

static void
check_fields(struct check *check)
{
	const struct lfs *fs = lfs_of(check->vol);
	struct lfs_super right = fs->sb;

	lfs_derive_fields(fs, &right);
	for (size_t i = 0; i < lfs_super_record.field_count; i++) {
		const struct field *field = &lfs_super_record.fields[i];
		uint64_t is, should_be;

		memcpy(&is, (const uint8_t *)&fs->sb + field->host_offset, sizeof(is));
		memcpy(&should_be, (const uint8_t *)&right + field->host_offset, sizeof(should_be));
		if (is != should_be)
			check_report(check,
			    (struct finding){LFS_PROBLEM(LFS_SUPER_FIELD), .where = i},
			    "the superblock's %s is %" PRIu64 ", but should be %" PRIu64,
			    field->name, is, should_be);
	}
}

static bool
is_outvoted(struct check *check)
{
	const struct lfs *fs = lfs_of(check->vol);
	struct lfs_super_copy winner;

	if (!lfs_super_is_outvoted(fs->vol.uncached, &fs->origin, &winner))
		return false;
	check_report(check,
	    (struct finding){LFS_PROBLEM(LFS_SUPER_OUTVOTED), .where = winner.disk_offset},
	    "the superblock at sector %" PRIu64 " and others agree against the one in use",
	    winner.disk_offset / SECTOR_BYTES);
	return true;
}

static void
check_copy(struct check *check, size_t index)
{
	const struct lfs *fs = lfs_of(check->vol);
	bool is_slot = index < LFS_CHECKPOINT_SLOTS;
	struct lfs_super_copy copy;

	lfs_super_read_copy(fs, index, &copy);
	if (copy.disk_offset >= fs->vol.dev->size_bytes && copy.disk_offset < fs->vol.size_bytes)
		return;

	/*
	 * A resize that was cut off between the two checkpoints leaves the newer with its new size.
	 */
	bool is_resized = copy.sb.serial > fs->sb.serial && copy.sb.size != fs->sb.size;

	if (copy.fault == NULL &&
	    !(is_slot && !is_resized ? lfs_same_geometry : lfs_same_format)(&copy.sb, &fs->sb))
		copy.fault = "it gives another geometry";
	if (copy.fault != NULL)
		check_report(check,
		    (struct finding){LFS_PROBLEM(LFS_SUPER_UNUSABLE), .where = copy.disk_offset},
		    "superblock %zu, at sector %" PRIu64 ", is unusable: %s", index,
		    copy.disk_offset / SECTOR_BYTES, copy.fault);
	else if (is_slot &&
	    (copy.sb.serial != fs->sb.serial || copy.sb.idaddr != fs->sb.idaddr ||
		copy.sb.offset != fs->sb.offset))
		check_report(check,
		    (struct finding){.problem = LFS_PROBLEM(LFS_CHECKPOINTS_DIFFER)},
		    "superblock %zu describes another checkpoint (serial %" PRIu64
		    ") than the one in use (serial %" PRIu64 ")",
		    index, copy.sb.serial, fs->sb.serial);
}

void
lfs_check_superblocks(struct check *check)
{
	const struct lfs *fs = lfs_of(check->vol);
	uint64_t origin = fs->origin.disk_offset;
	bool is_checkpoint = fs->origin.fault == NULL &&
	    (origin == LFS_PAD_BYTES || origin == addr_offset(&fs->vol, fs->sb.sboffs[1]));

	check->stopped = !fs->vol.is_chosen && is_outvoted(check);
	if (check->stopped)
		return;
	if (!is_checkpoint)
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_CHECKPOINTS_LOST)},
		    "the superblock in use, at sector %" PRIu64 ", is no sound checkpoint",
		    origin / SECTOR_BYTES);
	for (size_t i = 0; is_checkpoint && i < LFS_SUPERBLOCKS; i++) {
		if (i == 0 || fs->sb.sboffs[i] != 0)
			check_copy(check, i);
	}
	check_fields(check);
}
