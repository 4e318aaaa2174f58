#include "ffs/ffs.h"

#define WORD_BYTES 4

void
ffs_super_derive(struct ffs_super *sb, enum ffs_layout layout)
{
	enum inode_layout inodes = layout == FFS_UFS2 ? INODE_UFS2 : INODE_UFS1;

	sb->frag = sb->bsize / sb->fsize;
	sb->bmask = (uint32_t)-sb->bsize;
	sb->fmask = (uint32_t)-sb->fsize;
	sb->bshift = log2_u64(sb->bsize);
	sb->fshift = log2_u64(sb->fsize);
	sb->fragshift = sb->bshift - sb->fshift;
	sb->nindir = sb->bsize / (layout == FFS_UFS2 ? 8 : 4);
	sb->inopb = sb->bsize / inode_record.size_bytes[inodes];

	/* These came with the inodes of 4.4BSD. */
	if (layout == FFS_UFS2 || sb->inodefmt >= FS_44INODEFMT) {
		sb->qbmask = sb->bsize - 1;
		sb->qfmask = sb->fsize - 1;
	}
}

void
ffs_super_set_size(struct ffs_super *sb, uint64_t size)
{
	sb->size = size;
	sb->ncg = div_up(size, sb->fpg);
	sb->ncyl = size / sb->fpg * sb->cpg + div_up(size % sb->fpg * sb->cpg, sb->fpg);
	sb->cssize = round_up(sb->ncg * ffs_counts_record.size_bytes[0], sb->fsize);
	sb->dsize = ffs_data_frags(sb);
}

static bool
has_static_groups(const struct ffs_super *sb, enum ffs_layout layout)
{
	return layout == FFS_OLD && sb->postblformat == FS_42POSTBLFMT;
}

struct group_places
ffs_group_places(const struct ffs_super *sb, enum ffs_layout layout, enum ffs_dialect dialect)
{
	if (has_static_groups(sb, layout))
		return (struct group_places){84, 212, 724, 984, .end = 984 + div_up(sb->fpg, 8)};

	struct group_places at = {.inode_map = group_header_record.size_bytes[GROUP_DYNAMIC]};

	if (layout != FFS_UFS2) {
		at.cylinders = at.inode_map;
		at.positions = at.cylinders + WORD_BYTES * sb->cpg;
		at.inode_map = at.positions + 2 * min_u64(sb->cpg * sb->nrpos, UINT32_MAX);
	}
	at.frag_map = at.inode_map + div_up(sb->ipg, 8);
	at.end = at.frag_map + div_up(sb->fpg, 8);
	if (sb->contigsumsize == 0)
		return at;

	at.cluster_sums = round_up(at.end, WORD_BYTES) -
	    (ffs_dialects[dialect].keeps_first_cluster_sum ? 0 : WORD_BYTES);
	at.cluster_map = at.cluster_sums + WORD_BYTES * (sb->contigsumsize + 1);
	at.end = at.cluster_map + div_up(sb->fpg / (sb->bsize / sb->fsize), 8);
	return at;
}

static enum fsimg_format
format_of(const struct ffs *fs)
{
	if (fs->how.layout != FFS_UFS2)
		return FSIMG_UFS1;
	return fs->sb.magic == UFS2EA_MAGIC ? FSIMG_UFS2EA : FSIMG_UFS2;
}

void
ffs_set_geometry(struct ffs *fs)
{
	const struct dialect *dialect = &ffs_dialects[fs->dialect];
	struct ffs_super *sb = &fs->sb;
	struct volume *vol = &fs->vol;

	ffs_super_derive(sb, fs->how.layout);
	volume_set_format(vol, &ffs_format, format_of(fs), fs->how.order, sb->bsize, sb->fsize);
	if (fs->how.layout != FFS_UFS2 && sb->inodefmt < FS_44INODEFMT)
		vol->inode_layout = INODE_43BSD;
	if (sb->maxsymlinklen <= 0)
		vol->dir_layout = DIR_43BSD;
	vol->inline_link_limit = sb->maxsymlinklen <= 0 ? 0 : (uint64_t)sb->maxsymlinklen;
	if (dialect->always_inlines_links)
		vol->inline_link_limit = pointer_area_bytes(vol);
	vol->dir_chunk_bytes = dialect->dir_chunk_bytes;
	vol->device_packing = dialect->device_packing;
	vol->read_attributes = dialect->read_attributes;
	if (dialect->counts_own_sectors && is_power_of_two(sb->nspf))
		vol->count_bytes = max_u64(SECTOR_BYTES, sb->fsize / sb->nspf);
	vol->dialect = dialect->name;
	vol->os = dialect->os;
	vol->acls = ACLS_OFF;
	if (dialect->nfs4_acl_flag != 0 &&
	    (sb->flags & (FS_POSIX_ACLS | dialect->nfs4_acl_flag)) != 0)
		vol->acls = (sb->flags & FS_POSIX_ACLS) != 0 ? ACLS_POSIX : ACLS_NFS4;
	vol->size_bytes = sb->size * sb->fsize;
	vol->inode_limit = sb->ncg * sb->ipg;
	vol->first_addr = sb->dblkno;
	fs->group_how = (struct encoding){
	    has_static_groups(sb, fs->how.layout) ? GROUP_STATIC : GROUP_DYNAMIC, fs->how.order};
	fs->places = ffs_group_places(sb, fs->how.layout, fs->dialect);
}

bool
ffs_run_is_data(const struct ffs_super *sb, struct frag_run run)
{
	return fits_within(run.addr, run.count, sb->size) &&
	    (run.addr & (sb->frag - 1)) + run.count <= sb->frag &&
	    !runs_overlap(run, group_metadata(sb, run.addr / sb->fpg)) &&
	    !runs_overlap(run, summary_area(sb));
}
