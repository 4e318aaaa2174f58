/* What the sections of a dump share, and what each format provides for them. */
#ifndef DUMP_DUMP_H
#define DUMP_DUMP_H

#include "base/bitmap.h"
#include "dump/names.h"
#include "dump/stored.h"

#include <fsimg/dump.h>
#include <fsimg/region.h>

/* A block of a file, which may be gone. */
struct file_block {
	uint64_t ino, gen;
	struct block block;
};

struct fsimg_dump {
	struct volume *vol;
	const struct dump_ops *ops;
	uint64_t region_count;
	uint64_t volume_offset; /* in the image */
	bool for_people;
	const struct fsimg_losses *losses;
	struct names names;

	/* Of the section under way. What it leaves open when it fails is ended for it. */
	const char *section;
	const struct fsimg_report *report;
	struct file_block written; /* what `about_block` knows the address to be; else zeros */
};

/*
 * A section reports into the record that is open, under keys that no other section has. The
 * shared code has checked each number. A section that the format lacks is NULL.
 */
struct dump_ops {
	const char *region_name;                      /* "segment" or "group" */
	const char *region_table_name, *regions_name; /* of those two sections */

	bool (*super)(struct fsimg_dump *dump, struct fsimg_error *err);
	bool (*region_table)(struct fsimg_dump *dump, struct fsimg_error *err);
	/* The list "log" or "groups", of records as `region` makes them. */
	bool (*regions)(struct fsimg_dump *dump, struct fsimg_error *err);
	bool (*ifile)(struct fsimg_dump *dump, struct fsimg_error *err);
	bool (*journal)(struct fsimg_dump *dump, struct fsimg_error *err);
	/* One record. Both it and its first value, the index, are named `region_name`. */
	bool (*region)(struct fsimg_dump *dump, uint64_t index, struct fsimg_error *err);

	/* What is left of an inode that is free, if anything. May be NULL. */
	bool (*read_free_inode)(struct volume *vol, uint64_t ino, struct inode *inode);
	/* Adds to an inode's record what the format keeps about it elsewhere. May be NULL. */
	bool (*about_inode)(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err);
	/*
	 * Adds to a block's record the text "holds", such as "superblock", and what else is known.
	 */
	bool (*about_block)(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err);

	/*
	 * Sets the bits of the addresses that hold the format's own structures, outside any file.
	 */
	void (*mark_metadata)(struct volume *vol, struct bitmap *owned);

	/* At least the number of regions, for an address that is in none. */
	uint64_t (*region_of)(struct volume *vol, uint64_t addr);
	/* As fsimg_regions, without counting breaks. */
	bool (*usage)(struct volume *vol, fsimg_region_visitor *visit, void *context,
	    struct fsimg_error *err);

	/* The same two for fsimg_region_parts. Both may be NULL. */
	uint64_t (*part_of)(struct volume *vol, uint64_t parts, uint64_t addr);
	bool (*usage_of_parts)(struct volume *vol, uint64_t parts, fsimg_region_visitor *visit,
	    void *context, struct fsimg_error *err);

	/* Lists a section's records, for fsimg_set; none if the format has no such section. */
	bool (*find_stored)(struct volume *vol, enum fsimg_section section, uint64_t number,
	    stored_list *found, struct fsimg_error *err);

	/* With no volume: reports "super" if one has its magic number on `dev`. May be NULL. */
	bool (*bare_super)(
	    struct device *dev, uint64_t superblock_sector, const struct fsimg_report *report);
};

/* Passes on the loss in `err`. True if the section may go on. */
bool dump_loss(struct fsimg_dump *dump, struct fsimg_error *err);

/* Reports "path": a name of the inode, or empty text if it has none. */
bool dump_path(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err);

/* Reports a number, or "FIRST-LAST" for a row that stands for several. */
void dump_range(const struct fsimg_dump *dump, const char *name, uint64_t first, uint64_t last);

/* Reports the index of the region that holds `addr`, or -1. */
void dump_region_of(const struct fsimg_dump *dump, uint64_t addr);

/* Reports an inode's fields, blocks and entries into the record that is open. */
bool dump_inode_fields(struct fsimg_dump *dump, const struct inode *inode, struct fsimg_error *err);

/* "data", "indirect" and so on. */
const char *block_kind_name(const struct volume *vol, int64_t lbn);

/* The shared sections. */
void dump_volume(const struct fsimg_dump *dump);
bool dump_inode(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err);
bool dump_block(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err);
bool dump_place(struct fsimg_dump *dump, uint64_t image_offset, struct fsimg_error *err);

/* Reports "file_offset": where a byte of the volume is in the file, or -1 if it is not data. */
void dump_file_offset(
    const struct fsimg_dump *dump, const struct block *block, uint64_t disk_offset);

/* The deleted files that had an inode number, as the list "deleted". */
bool dump_former_files(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err);

/* Who is last known to have had a byte that nobody owns, as the table "former_owners". */
bool dump_former_owners(struct fsimg_dump *dump, uint64_t disk_offset, struct fsimg_error *err);

/* As fsimg_region_parts with FSIMG_COUNT_BREAKS; with 0 parts, as fsimg_regions. */
bool regions_with_breaks(struct volume *vol, const struct dump_ops *ops, uint64_t parts,
    fsimg_region_visitor *visit, void *context, struct fsimg_error *err);

#endif
