/* An FFS volume and its geometry. Every address counts fragments. */
#ifndef FFS_FFS_H
#define FFS_FFS_H

#include "ffs/dialect.h"
#include "ufs/format.h"

/* One copy of the superblock, as found on the disk. */
struct ffs_super_copy {
	uint64_t disk_offset;
	const char *fault;       /* NULL if its geometry is possible */
	bool has_magic;          /* if not, only `raw` is filled in */
	uint64_t dissent_offset; /* see struct evidence */
	struct encoding how;
	enum ffs_dialect dialect;
	struct ffs_super sb;
	uint8_t raw[FFS_SUPER_ROOM];
};

/* Where each table starts in a group's header, in bytes; 0 for one that is absent. */
struct group_places {
	uint64_t cylinders, positions, inode_map, frag_map, cluster_sums, cluster_map, end;
};

struct ffs {
	struct volume vol;
	struct encoding how;
	enum ffs_dialect dialect;

	/* The superblock in use, after ffs_super_derive. */
	struct ffs_super sb;
	struct ffs_super_copy origin; /* the copy it came from, as it was then */
	uint64_t primary_offset;
	const char *primary_fault; /* why a backup is in use; else NULL */

	struct encoding group_how;
	struct group_places places;

	/* For each group that the device holds: see group_inodes_ready. */
	_Atomic uint32_t *ready_inodes;
	uint64_t groups_present;

	/*
	 * If set, this sees the slots that a scan reads, so that a check need not read them again.
	 */
	void (*watch_slot)(void *watcher, uint64_t ino, const uint8_t *raw);
	void *watcher;

	struct ffs_update *update; /* NULL until the volume is made ready for changes */
};

extern const struct format ffs_format;

/* Only for a volume of that format: what its table is called with. */
static inline struct ffs *
ffs_of(struct volume *vol)
{
	return (struct ffs *)vol;
}

/* Whether one of the places for the primary superblock has an FFS magic number. */
bool ffs_probe(struct device *dev);

/* Opens the volume as it stands, searching for a backup if need be. Nothing is replayed. */
struct volume *ffs_open(
    struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err);

/* A volume with the geometry of this superblock, which has no fault. */
struct ffs *ffs_new(struct device *dev, const struct ffs_super_copy *super,
    const struct fsimg_listener *listener, struct fsimg_error *err);

/* Works out the rest of `fs` from `sb`, `how` and `dialect`, which must be sound. */
void ffs_set_geometry(struct ffs *fs);

/* Sets the shifts, masks and counts that follow from the block and fragment sizes. */
void ffs_super_derive(struct ffs_super *sb, enum ffs_layout layout);

/* Sets the size, and the counts that follow from it. */
void ffs_super_set_size(struct ffs_super *sb, uint64_t size);

/* `end` is the least that `cgsize` can be. */
struct group_places ffs_group_places(
    const struct ffs_super *sb, enum ffs_layout layout, enum ffs_dialect dialect);

/* The first address of a group, from which its maps count. */
static inline uint64_t
group_base(const struct ffs_super *sb, uint64_t group)
{
	return group * sb->fpg;
}

/* The last group may be short. */
static inline uint64_t
group_frags(const struct ffs_super *sb, uint64_t group)
{
	return min_u64(sb->fpg, sb->size - group_base(sb, group));
}

/* What sblkno, cblkno, iblkno and dblkno count from. Old volumes stagger it across the platters. */
static inline uint64_t
group_start(const struct ffs_super *sb, uint64_t group)
{
	return group_base(sb, group) + sb->cgoffset * (group & ~sb->cgmask);
}

static inline uint64_t
group_super_offset(const struct ffs_super *sb, uint64_t group)
{
	return (group_start(sb, group) + sb->sblkno) * sb->fsize;
}

static inline uint64_t
group_header_offset(const struct ffs_super *sb, uint64_t group)
{
	return (group_start(sb, group) + sb->cblkno) * sb->fsize;
}

/* A stretch of fragments. */
struct frag_run {
	uint64_t addr;
	uint64_t count;
};

static inline bool
runs_overlap(struct frag_run a, struct frag_run b)
{
	return a.addr < b.addr + b.count && b.addr < a.addr + a.count;
}

/* A group's superblock, header and inodes; in group 0, all that comes before them too. */
static inline struct frag_run
group_metadata(const struct ffs_super *sb, uint64_t group)
{
	uint64_t addr = group == 0 ? 0 : group_start(sb, group) + sb->sblkno;

	return (struct frag_run){addr, group_start(sb, group) + sb->dblkno - addr};
}

static inline struct frag_run
summary_area(const struct ffs_super *sb)
{
	return (struct frag_run){sb->csaddr, div_up(sb->cssize, sb->fsize)};
}

/* What `dsize` should be. */
static inline uint64_t
ffs_data_frags(const struct ffs_super *sb)
{
	return sub_capped(
	    sb->size, sb->sblkno + sb->ncg * (sb->dblkno - sb->sblkno) + summary_area(sb).count);
}

/* The shortest last group that is worth having, from its group_start. */
static inline uint64_t
ffs_least_group_frags(const struct ffs_super *sb)
{
	return sb->dblkno + 2 * sb->frag;
}

/* Whether a file may own these fragments: in range, within one block, and clear of metadata. */
bool ffs_run_is_data(const struct ffs_super *sb, struct frag_run run);

static inline uint64_t
ffs_inode_offset(const struct ffs *fs, uint64_t ino)
{
	const struct ffs_super *sb = &fs->sb;

	return (group_start(sb, ino / sb->ipg) + sb->iblkno) * sb->fsize +
	    ino % sb->ipg * fs->vol.inode_bytes;
}

static inline bool
ffs_has_softdep_journal(const struct ffs *fs)
{
	return ffs_dialects[fs->dialect].has_softdep_journal && (fs->sb.flags & FS_SUJ) != 0;
}

/* `kind` is CK_SUPERBLOCK, CK_CYLGRP or CK_INODE. The field is 0 in other dialects. */
static inline bool
ffs_has_hash(const struct ffs_super *sb, uint64_t kind)
{
	return (sb->flags & FS_METACKHASH) != 0 && (sb->metackhash & kind) != 0;
}

static inline uint64_t
ffs_free_frags(const struct ffs_super *sb, const struct ffs_counts *counts)
{
	return add_capped(mul_capped(counts->nbfree, sb->frag), counts->nffree);
}

static inline void
ffs_counts_add(struct ffs_counts *total, const struct ffs_counts *part)
{
	total->ndir += part->ndir;
	total->nbfree += part->nbfree;
	total->nifree += part->nifree;
	total->nffree += part->nffree;
}

#endif
