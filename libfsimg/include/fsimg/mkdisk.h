/*
 * Making a whole disk: a partition table, boot code, and partitions that are empty or filled from
 * files. The disk appears whole, or not at all.
 */
#ifndef FSIMG_MKDISK_H
#define FSIMG_MKDISK_H

#include <fsimg/disk.h>

enum fsimg_scheme {
	FSIMG_SCHEME_GPT,
	FSIMG_SCHEME_MBR,
	FSIMG_SCHEME_BSD,
	/* Volumes and swap in the disklabel of one slice; the rest beside it. */
	FSIMG_SCHEME_MBR_BSD,
};

struct fsimg_disk_part {
	size_t size; /* sizeof(struct fsimg_disk_part) */

	/*
	 * "ufs", "lfs" or "swap", as the disk's system marks them; a name such as "freebsd-boot" or
	 * "efi"; a GUID; or a number. NULL leaves an entry of the table unused.
	 */
	const char *type;
	const char *label; /* in UTF-8, for a GPT; may be NULL */

	/* The content: a file or a device. With neither of these, it is empty. */
	const char *path;
	struct fsimg_image *image;

	/* Rounded up to a sector. 0: that of the content; with none, the rest of the disk. */
	uint64_t size_bytes;
	uint64_t offset_bytes; /* from the start of the disk; 0: the next aligned place */
	uint64_t gap_bytes;    /* the least to leave before it */
};

struct fsimg_disk_options {
	size_t size; /* sizeof(struct fsimg_disk_options) */
	struct fsimg_listener listener;

	enum fsimg_scheme scheme;
	enum fsimg_os os; /* FSIMG_OS_ANY: that of the first type which names one, or else NetBSD */
	bool big_endian;  /* of a disklabel */

	const struct fsimg_disk_part *const *parts; /* in their order on the disk */
	size_t part_count;

	/* Of the disk. 0: no such bound. A device is filled, up to the greatest. */
	uint64_t least_bytes, most_bytes;

	uint64_t sector_bytes;         /* 0: the device's own, or else 512 */
	uint64_t align_bytes;          /* of each start; 0: 1 MiB */
	uint32_t heads, track_sectors; /* the geometry to claim; 0: 64 and 32 */

	/* For the MBR and the gap after it, or for the 8 KiB around a bare disklabel. */
	const void *boot_code;
	size_t boot_code_bytes;

	/*
	 * The number of the slice to boot from, or 0 for none. If not given, an MBR marks the slice
	 * with the disklabel, or else the first if there is boot code.
	 */
	bool has_active;
	uint32_t active;

	/* Ids follow from this time and the layout, which makes the disk repeatable. */
	bool has_time;
	int64_t time;

	bool dry_run; /* work it all out, and write nothing */
	bool sync;    /* flush a regular file; a device is always flushed */
	bool replace; /* of an existing file, or of what a device holds */

	struct fsimg_image *image; /* in place of the path; it is written in place */

	/* If not NULL, it is shown each partition once the disk is made. */
	fsimg_partition_visitor *visit;
	void *context;

	/* See fsimg/container.h. */
	const char *container;
	int stream_fd;
	uint32_t threads; /* as in fsimg/compress.h */
};

/* Gives the size of the disk, or 0. FSIMG_EXISTS calls for `replace`. */
FSIMG_API uint64_t fsimg_make_disk(
    const char *path, const struct fsimg_disk_options *options, struct fsimg_error *err);

/*
 * Copies `content` to this offset of a file, which is made or lengthened as needed, and keeps the
 * rest. There is no undo. If the offset is in a partition, the content may not go past its end.
 */
FSIMG_API bool fsimg_copy_to_offset(
    const char *path, uint64_t offset_bytes, struct fsimg_image *content, struct fsimg_error *err);

#endif
