/*
 * Whole disks. Of the open options, all use the listener and the unread ranges. What a visitor is
 * given is valid until it returns; later releases append members.
 */
#ifndef FSIMG_DISK_H
#define FSIMG_DISK_H

#include <fsimg/volume.h>

struct fsimg_partition {
	const char *name; /* for the open options: "2", "a", or "2a" for a letter inside a slice */
	const char *scheme; /* "mbr", "gpt", "bsd", "sun", "next" or "dragonfly" */
	const char *type;   /* as the table has it */
	const char *label;  /* its name in a GPT; else "" */
	const char
	    *content; /* "ufs2", "ext2" and so on; "" if unknown, or if it holds partitions */
	uint64_t offset_bytes;
	uint64_t size_bytes;
	uint64_t sector_bytes;
	bool has_volume; /* true for just one of the partitions that begin at a volume */
	/* The image ends before it does; true for just one of those that begin together. */
	bool is_cut_short;
	bool expects_volume; /* its type calls for one; likewise true for just one */
};

typedef bool fsimg_partition_visitor(
    void *context, const struct fsimg_partition *partition, struct fsimg_error *err);

/* Visits each slice, followed by the letters of its disklabel. With no table, it visits nothing. */
FSIMG_API bool fsimg_partitions(const char *path, const struct fsimg_open_options *options,
    fsimg_partition_visitor *visit, void *context, struct fsimg_error *err);

struct fsimg_sighting {
	uint64_t offset_bytes; /* of the volume's start, for the open options */
	uint64_t size_bytes;
	enum fsimg_format format;
	bool big_endian;
	bool has_primary; /* else only a backup superblock was seen */
	bool
	    overlaps; /* an earlier one: it may be an image in a file, or one of them is outdated */
	int64_t time;
	const char *last_mount;
	uint64_t superblock_sector; /* of the copy that was seen, for the open options */
	bool is_covered; /* it opens only by that copy, as when another was made over it */
};

typedef bool fsimg_sighting_visitor(
    void *context, const struct fsimg_sighting *sighting, struct fsimg_error *err);

/* Reads the whole image in search of superblocks, heeding no table, and visits each volume once. */
FSIMG_API bool fsimg_scan(const char *path, const struct fsimg_open_options *options,
    fsimg_sighting_visitor *visit, void *context, struct fsimg_error *err);

/*
 * Whether an earlier volume shows through the one that the options choose: see `former` in those.
 * This is a quick look, so opening the former volume may succeed where it finds nothing.
 */
FSIMG_API bool fsimg_find_former(const char *path, const struct fsimg_open_options *options,
    bool *is_found, struct fsimg_error *err);

#endif
