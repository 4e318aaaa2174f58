/* Damaging a volume at chosen places, and seeing what a check and a repair make of it. */
#ifndef SUPPORT_WRECK_H
#define SUPPORT_WRECK_H

#include "api/handles.h"

#include <fsimg/check.h>

/* One record on the disk. */
struct spot {
	const struct record *record;
	struct encoding how;
	uint64_t offset;
};

/* A variant of new_volume.h that holds a little of everything; see the source for its tree. */
struct device *sample_volume(int variant);

/* As a check opens it. NULL if that fails. */
struct fsimg_volume *open_for_check(struct device *image);

struct inode inode_at(struct volume *vol, const char *path);
struct spot inode_spot(const struct volume *vol, const struct inode *inode);

/* Where a block of a file lies on the disk. */
uint64_t block_offset(struct volume *vol, const struct inode *inode, int64_t lbn);

/* These are for LFS. */
struct spot lfs_super_spot(struct volume *vol, size_t index);
struct spot seguse_spot(struct volume *vol, uint64_t segment);
struct spot map_entry_spot(struct volume *vol, uint64_t ino);
struct spot cleaner_info_spot(struct volume *vol);

/* Gives an LFS superblock its right checksum again. */
void reseal_lfs_super(struct device *image, struct spot spot);
void reseal_summary(struct device *image, struct volume *vol, uint64_t offset);

/* `index` is that of an element, and 0 unless the field is an array. */
uint64_t field_get(struct device *image, struct spot spot, const char *name, size_t index);
void field_set(
    struct device *image, struct spot spot, const char *name, size_t index, uint64_t value);

#define LISTED_LOSSES 2048

struct outcome {
	char ids[1024]; /* each once, between spaces */
	size_t faults;  /* all but the notes */
	size_t changes; /* files that only the comparison of the trees names */
	size_t lossy;   /* the other losses */
	struct {
		uint64_t ino;
		struct fsimg_range range;
	} losses[LISTED_LOSSES]; /* the first ones */
	struct fsimg_census census;
};

bool has_problem(const struct outcome *outcome, const char *id);

/* Fails, with the cause in `error`, if the volume cannot be opened or checked. */
bool check_device(struct device *image, bool read_data, struct outcome *outcome);

/* Repairs and commits. `journal` may be NULL. */
bool repair_device(struct device *image, struct device *journal, enum fsimg_severity gravest,
    struct outcome *outcome);

/* The same, where a rescue map says that this range is lost. */
bool repair_rescued(struct device *image, struct device *journal, struct fsimg_range unread,
    enum fsimg_severity gravest, struct outcome *outcome);

void assert_clean(struct device *image);

#endif
