/* What a search of the whole device turns up about an FFS volume that has no superblock. */
#ifndef FFS_RECOVER_CLUES_H
#define FFS_RECOVER_CLUES_H

#include "ffs/ffs.h"

#define LEAST_BLOCK_BYTES (4 * KIB)
#define BLOCK_SIZES 5 /* the powers of two from there on */

struct found_directory {
	uint64_t disk_offset; /* of what may be a directory's inode */
	uint64_t first_addr;
};

struct found_group {
	uint64_t disk_offset;
	uint64_t index;
	uint64_t inodes;
	uint64_t frags;
};

/* The device as it reads with one kind of inode and one byte order. All is in disk order. */
struct reading {
	struct volume vol; /* only its format is set */
	VECTOR(struct found_directory) directories;
	VECTOR(struct found_group) groups;
	struct map first_chunks; /* where a directory starts -> the inode that its "." names */
	uint64_t old_chunks;     /* how many of those are in the format of 4.3BSD */
	uint64_t block_votes[BLOCK_SIZES];
};

#define READINGS 4

/* Release them after a failure too. */
bool clues_gather(struct reading readings[READINGS], struct device *dev,
    const struct fsimg_listener *listener, struct fsimg_error *err);
void clues_free(struct reading readings[READINGS]);

#endif
