/* How each region of a volume is used. A region is an LFS segment or an FFS cylinder group. */
#ifndef FSIMG_REGION_H
#define FSIMG_REGION_H

#include <fsimg/file.h>

/* The library owns this; later releases append members. */
struct fsimg_region {
	uint64_t index;
	uint64_t disk_offset; /* bytes from the volume's start */
	uint64_t size_bytes;
	uint64_t used_bytes; /* on LFS, those still live */
	int64_t time;        /* of the last write; 0 if unknown */

	/*
	 * With FSIMG_COUNT_BREAKS: the data blocks here that have an earlier one in their file, and
	 * how many of those do not lie just after it.
	 */
	uint64_t following_blocks;
	uint64_t breaks;

	bool clean;          /* LFS: the log may overwrite it. Of a part: it is all free */
	bool has_superblock; /* LFS: one of the few copies is here */
	bool is_log_head;
	bool lost; /* its use cannot be read */

	uint64_t
	    fixed_bytes; /* of a part: those of superblocks, maps and inodes, which are in use */
};

enum {
	FSIMG_COUNT_BREAKS = 0x1, /* reads every inode and indirect block */
};

/* A visitor that returns false has filled in `err`, and ends the visit. */
typedef bool fsimg_region_visitor(
    void *context, const struct fsimg_region *region, struct fsimg_error *err);

/* Visits the regions in order. */
FSIMG_API bool fsimg_regions(struct fsimg_volume *volume, unsigned flags,
    fsimg_region_visitor *visit, void *context, struct fsimg_error *err);

/*
 * FFS: the same with each group cut into so many parts of whole blocks, from its map of free space.
 * Part p of group g has the index g * parts + p, and the last group may lack some. There can be no
 * more parts than a group has blocks.
 */
FSIMG_API bool fsimg_region_parts(struct fsimg_volume *volume, uint64_t parts, unsigned flags,
    fsimg_region_visitor *visit, void *context, struct fsimg_error *err);

typedef bool fsimg_range_visitor(void *context, struct fsimg_range range, struct fsimg_error *err);

/*
 * Visits, in order, the space that no file owns, in bytes from the volume's start. Superblocks,
 * group headers and inodes are left out; LFS summaries are not. Inodes decide, not the free maps.
 * FSIMG_UNSUPPORTED for a volume that is read through a snapshot.
 */
FSIMG_API bool fsimg_unused(struct fsimg_volume *volume, fsimg_range_visitor *visit, void *context,
    const struct fsimg_losses *losses, struct fsimg_error *err);

#endif
