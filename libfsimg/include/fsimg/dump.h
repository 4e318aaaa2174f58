/*
 * The on-disk structures of a volume, field by field, as reports. To see exactly what is on the
 * disk, open the volume at FSIMG_CHECKPOINT, and as tolerant.
 *
 * A value named "ino", "addr", "segment" or "group" is the number of something that has a section
 * of its own.
 */
#ifndef FSIMG_DUMP_H
#define FSIMG_DUMP_H

#include <fsimg/file.h>
#include <fsimg/report.h>

struct fsimg_dump;

/* A region is an LFS segment or an FFS cylinder group. */
enum fsimg_section {
	FSIMG_DUMP_SUPER,
	FSIMG_DUMP_REGION_TABLE, /* a row for each region */
	FSIMG_DUMP_REGIONS,      /* the list "log" or "groups": each region in use, in full */
	FSIMG_DUMP_IFILE,        /* LFS only */
	FSIMG_DUMP_JOURNAL,      /* FFS only */

	/* These take a number, and report one record. */
	FSIMG_DUMP_REGION,
	FSIMG_DUMP_INODE,
	FSIMG_DUMP_BLOCK, /* by address */
	FSIMG_DUMP_PLACE, /* the same by byte of the image, and who last owned it if nobody does */
};

struct fsimg_dump_options {
	size_t size; /* sizeof(struct fsimg_dump_options) */

	/*
	 * Fold runs of like rows, and lay bytes out in lines. Unset, the report is for a program.
	 */
	bool for_people;

	/* The `path` of a loss names the section. Without this, a section fails at its first. */
	const struct fsimg_losses *losses;
};

/* The volume, and `losses`, must outlive the dump. One thread may use it at a time. */
FSIMG_API struct fsimg_dump *fsimg_dump_open(
    struct fsimg_volume *volume, const struct fsimg_dump_options *options, struct fsimg_error *err);
FSIMG_API void fsimg_dump_close(struct fsimg_dump *dump);

/*
 * Even on failure, every part that was begun is ended. FSIMG_UNSUPPORTED for a section of the
 * other format, and FSIMG_NOT_FOUND for a number beyond the volume.
 */
FSIMG_API bool fsimg_dump_section(struct fsimg_dump *dump, enum fsimg_section section,
    uint64_t number, const struct fsimg_report *report, struct fsimg_error *err);

/* One path of an inode; empty if no directory names it. The caller frees it. */
FSIMG_API char *fsimg_dump_path(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err);

/*
 * For a volume that cannot be opened even as tolerant: reports the superblock as "super", however
 * impossible its contents. Fails if there is none with a magic number.
 */
FSIMG_API bool fsimg_dump_superblock(const char *path, const struct fsimg_open_options *options,
    const struct fsimg_report *report, struct fsimg_error *err);

/* The bytes that a value's `disk_offset` points at. */
FSIMG_API bool fsimg_read_disk(struct fsimg_volume *volume, void *buffer, size_t length,
    uint64_t disk_offset, struct fsimg_error *err);

#endif
