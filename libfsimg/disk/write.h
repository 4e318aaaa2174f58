/* Writing partition tables. A plan says where everything is; nothing here chooses a place. */
#ifndef DISK_WRITE_H
#define DISK_WRITE_H

#include "disk/layout.h"
#include "disk/types.h"
#include "io/device/device.h"

#define MAX_LETTERS 16

/* An invented geometry, whose cylinder is 1 MiB with sectors of 512 bytes. */
enum { USUAL_HEADS = 64, USUAL_TRACK_SECTORS = 32 };

enum outer_table { OUTER_NONE, OUTER_MBR, OUTER_GPT };

/* In sectors, from the start of the disk. With no length, the entry is unused. */
struct planned_part {
	struct part_type type;
	const char *label; /* for a GPT; may be NULL */
	uint64_t start, length;
	bool is_active;
	uint64_t block_bytes, frag_bytes; /* of its volume, for a disklabel; 0 if not known */
};

struct disk_plan {
	const struct system *system;
	uint64_t sector_bytes, sectors;
	uint64_t heads, track_sectors;
	uint64_t seed; /* for ids */

	/* In an MBR with more than four, each after the third has a spare sector before it. */
	enum outer_table outer;
	struct planned_part *slices;
	size_t slice_count;

	/*
	 * The disklabel, if it governs any sectors. Its "c" and "d" are filled in as it is written.
	 */
	uint64_t label_start, label_sectors;
	enum byte_order order;
	struct planned_part letters[MAX_LETTERS];

	/* For the start of the disk, around the tables. */
	const uint8_t *boot_code;
	size_t boot_code_bytes;
};

/* Fails for what its tables cannot describe. */
bool table_check(const struct disk_plan *plan, struct fsimg_error *err);

/* For a plan that has passed that. Call it last: a disklabel may lie in a volume's boot area. */
bool table_write(struct device *image, const struct disk_plan *plan, struct fsimg_error *err);

/* Whether a disklabel keeps this letter for the whole slice or disk. */
bool letter_is_reserved(const struct system *system, size_t index);

/* The bytes that the disklabel takes, counted from `label_start`. */
struct fsimg_range label_place(const struct disk_plan *plan);

/* The sectors that each copy of a GPT takes, with its header. */
uint64_t gpt_sectors(uint64_t sector_bytes, size_t slice_count);

/* From UTF-8, into an entry of zeros. */
bool gpt_put_name(uint8_t *entry, const char *name, struct fsimg_error *err);

/* These three also serve to rewrite a table that was read, and then changed in memory. */

/*
 * Writes both copies, with the backup at the end of a disk of `sectors`. In `header`, which has
 * SECTOR_BYTES, it sets the checksums and all that depends on the disk's size.
 */
bool gpt_store(struct device *image, uint64_t sector_bytes, uint64_t sectors, uint8_t *header,
    const uint8_t *entries, struct fsimg_error *err);

/* The start counts from sector `base`. Of the plan, only the geometry is used. */
void mbr_put_extent(
    const struct disk_plan *plan, uint8_t *slot, uint64_t base, uint64_t start, uint64_t length);

/* Sets the checksum. */
void label_seal(uint8_t *label, enum byte_order order);

/* The rest is shared by the writers of each kind of table. Each id that is drawn changes `seed`. */

uint64_t next_id(uint64_t *seed);
bool gpt_write(
    struct device *image, const struct disk_plan *plan, uint64_t *seed, struct fsimg_error *err);
bool mbr_write(
    struct device *image, const struct disk_plan *plan, uint64_t *seed, struct fsimg_error *err);
bool label_write(
    struct device *image, const struct disk_plan *plan, uint64_t *seed, struct fsimg_error *err);

#endif
