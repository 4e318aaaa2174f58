/* An LFS volume and its geometry. */
#ifndef LFS_LFS_H
#define LFS_LFS_H

#include "lfs/layout.h"
#include "ufs/format.h"

/* One copy of the superblock, as found on the disk. */
struct lfs_super_copy {
	uint64_t disk_offset;
	const char *fault; /* NULL if it can be trusted */
	bool has_magic;    /* if not, only `raw` is filled in */
	struct encoding how;
	struct lfs_super sb;
	uint8_t raw[LFS_SUPER_BYTES];
};

struct lfs {
	struct volume vol;
	struct encoding how;

	/* The checkpoint in use. Its derived fields are not trusted: use the members below. */
	struct lfs_super sb;
	struct lfs_super_copy origin; /* the copy it came from, as it was then */

	uint64_t segment_count;
	uint64_t segment_addrs; /* a segment's length, in addresses */
	uint64_t segment0_addr;
	uint64_t pad_addrs;
	uint64_t summary_bytes;
	uint64_t inode_block_bytes;
	uint64_t inodes_per_block;
	uint64_t seguses_per_block;
	uint64_t entries_per_block;
	uint64_t seguse_lbn;  /* where the segment table starts in the Ifile */
	uint64_t entries_lbn; /* where the inode map starts */

	bool has_ifile;        /* false only on a volume opened as tolerant */
	bool has_chosen_ifile; /* by the caller, and not by a checkpoint */
	struct inode ifile;

	struct lfs_update *update;   /* NULL until the volume is made ready for changes */
	struct lfs_rebuild *rebuild; /* NULL unless the volume is being salvaged */
};

extern const struct format lfs_format;

/* Only for a volume of that format: what its table is called with. */
static inline struct lfs *
lfs_of(struct volume *vol)
{
	return (struct lfs *)vol;
}

/* Whether the primary superblock has an LFS magic number. */
bool lfs_probe(struct device *dev);

/* Opens the checkpoint, searching for a backup superblock if need be. Nothing is replayed. */
struct volume *lfs_open(
    struct device *dev, const struct fsimg_open_options *options, struct fsimg_error *err);

/* A volume with the geometry of this superblock, and no Ifile yet. */
struct lfs *lfs_new(struct device *dev, const struct lfs_super_copy *super,
    const struct fsimg_listener *listener, struct fsimg_error *err);

/* Works out every size in `fs` from `fs->sb` and `fs->how`, which must be sound. */
void lfs_set_geometry(struct lfs *fs);

static inline uint64_t
lfs_addrs(const struct lfs *fs, uint64_t bytes)
{
	return bytes / fs->vol.addr_bytes;
}

/* At least segment_count for an address that is in no segment. */
static inline uint64_t
segment_of(const struct lfs *fs, uint64_t addr)
{
	return addr < fs->segment0_addr ? UINT64_MAX
					: (addr - fs->segment0_addr) / fs->segment_addrs;
}

static inline uint64_t
segment_start(const struct lfs *fs, uint64_t segment)
{
	return fs->segment0_addr + segment * fs->segment_addrs;
}

static inline uint64_t
segment_end(const struct lfs *fs, uint64_t segment)
{
	return segment_start(fs, segment + 1);
}

static inline uint64_t
segment_bytes(const struct lfs *fs)
{
	return fs->segment_addrs * fs->vol.addr_bytes;
}

bool segment_has_superblock(const struct lfs *fs, uint64_t segment);

/* Where the log begins in a segment: past its superblock, and past the label in segment 0. */
uint64_t segment_log_start(const struct lfs *fs, uint64_t segment);

/* The log moves on when a summary and one block no longer fit after `end`. */
static inline bool
segment_is_spent(const struct lfs *fs, uint64_t segment, uint64_t end)
{
	return segment_end(fs, segment) - end <= lfs_addrs(fs, fs->vol.block_bytes);
}

#endif
