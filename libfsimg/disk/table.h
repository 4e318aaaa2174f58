/* Reading a disk's partitions: MBR or GPT, and BSD disklabels, bare or inside a slice. */
#ifndef DISK_TABLE_H
#define DISK_TABLE_H

#include "base/memory.h"
#include "io/device/device.h"

#include <fsimg/volume.h>

#define MAX_PARTITIONS 1024
#define GPT_NAME_UNITS 36

/* For an entry that cannot be rewritten: one of a foreign label, or of a backup GPT. */
#define NO_TABLE UINT64_MAX

struct partition {
	char name[16];      /* "2", "a", or "2a" for a letter inside a slice */
	const char *scheme; /* "mbr", "gpt", "bsd", "sun", "next" or "dragonfly" */
	char type[40];
	char label[3 * GPT_NAME_UNITS + 1];
	unsigned number; /* of the slice; 0 in a bare disklabel */
	char letter;     /* 0 for a slice */
	uint64_t offset_bytes;
	uint64_t size_bytes;
	uint64_t sector_bytes;
	bool is_container;     /* there to hold other partitions */
	bool expects_volume;   /* its type is for LFS or FFS */
	bool counts_from_disk; /* the starts in its disklabel do, whatever "c" says */
	/* What its type or its label suggests. Never NetBSD, whose types are the default here. */
	enum fsimg_os os;

	/* Its entry: the byte at which its table lies, or NO_TABLE, and its index there. */
	uint64_t table_at;
	size_t slot;
	uint64_t link_at; /* of a logical partition: the byte of the slot that leads to its table */
};

/* All zeros is an empty one; free `items` when done. */
typedef VECTOR(struct partition) partition_list;

/* Whether a volume begins at this byte. Nothing else tells the sector size of an MBR. */
typedef bool volume_test(struct device *image, uint64_t offset_bytes);

/* Each slice is followed by its letters. A table that is absent or unreadable is no failure. */
bool table_read(struct device *image, volume_test *has_volume,
    const struct fsimg_listener *listener, partition_list *table, struct fsimg_error *err);

/* The same for a caller who knows the size of a sector. */
bool table_read_sized(struct device *image, uint64_t sector_bytes,
    const struct fsimg_listener *listener, partition_list *table, struct fsimg_error *err);

/* "2", "a", "2a", or as FreeBSD's devices have it, "s2a" or "p2". */
bool partition_is_named(const struct partition *partition, const char *name);

/* The rest is shared by the readers of each kind of table. */

/* False if there is nothing to be read there. */
bool table_peek(struct device *image, void *buffer, size_t length, uint64_t offset);

/* Leaves out one that is empty. Fails at one too many. */
bool table_add(partition_list *table, const struct partition *partition, struct fsimg_error *err);

enum mbr_kind { MBR_ABSENT, MBR_ORDINARY, MBR_GUARDS_GPT };

enum mbr_kind mbr_kind(struct device *image);
bool mbr_read(
    struct device *image, uint64_t sector_bytes, partition_list *table, struct fsimg_error *err);
bool gpt_read(struct device *image, const struct fsimg_listener *listener, partition_list *table,
    struct fsimg_error *err);

/*
 * Adds the letters of a label in `slice`, or with NULL at the start of the image, if there is one.
 */
bool disklabel_read(struct device *image, const struct partition *slice, partition_list *table,
    struct fsimg_error *err);

/* The same for the labels of Sun, NeXT and DragonFly. */
bool other_label_read(struct device *image, const struct partition *slice, partition_list *table,
    struct fsimg_error *err);

/* Where a disklabel lies, counted from `base`. The length is 0 if there is none. */
struct fsimg_range disklabel_place(struct device *image, uint64_t base);

/* Whether the sector at `base` is a Sun label. */
bool sun_label_is_at(struct device *image, uint64_t base);

/* Letter `index` of a label, with all but its place. `type` is as a BSD disklabel has it. */
struct partition letter_of(
    const struct partition *slice, const char *scheme, size_t index, uint8_t type);

#endif
