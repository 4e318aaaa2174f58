/* A seeded generator of damage: any field, sector or block of a volume's live metadata. */
#ifndef SUPPORT_DAMAGE_H
#define SUPPORT_DAMAGE_H

#include "io/device/overlay.h"
#include "support/wreck.h"

enum target_kind {
	TARGET_SUPERBLOCK,
	TARGET_ACCOUNTS,  /* segment table and cleaner info; group headers and their summary */
	TARGET_INODE_MAP, /* on FFS, the groups' maps */
	TARGET_SUMMARY,   /* LFS only */
	TARGET_INODE,
	TARGET_KEY_INODE, /* the Ifile, a directory, or a file with indirect blocks */
	TARGET_INDIRECT,
	TARGET_DIRECTORY,
	TARGET_UNREPLAYED, /* the log past the checkpoint, or the WAPBL journal */
	TARGET_KINDS
};

struct target {
	struct spot spot; /* without a record: plain words */
	uint64_t size_bytes;
	uint64_t summary_offset; /* of the LFS summary that it is part of; else 0 */
};

struct targets {
	struct volume *vol;
	VECTOR(struct target) of[TARGET_KINDS];
	range_list unreplayed;
};

/* `vol` is sound or has crashed, and stays open while the targets are in use. */
void targets_find(struct targets *targets, struct volume *vol);
void targets_free(struct targets *targets);

struct damage {
	struct fsimg_range range;
	const char *field; /* NULL for a sector or a block */
	char text[128];
};

/* Does one piece of damage to a copy of the volume. Checksums are made to fit half of the time. */
struct damage damage_at_random(const struct targets *targets, struct device *image, uint64_t *seed);

bool ranges_overlap(struct fsimg_range a, struct fsimg_range b);

/* Takes back a repair of an overlay, which must then hold what lies below it. */
void assert_undone(struct device *image, struct device *journal_device);

/* Writes NAME-NUMBER.img, if DAMAGE_KEEP names a folder. */
void keep_if_asked(struct device *image, const char *name, uint64_t number);

/* From the environment. */
uint64_t number_setting(const char *name, uint64_t otherwise);

#endif
