/*
 * From a file's logical blocks to their addresses.
 *
 * Blocks that hold no data are numbered too. An indirect block of height h (1 points at data)
 * whose first data block is f has the number -(f + h - 1), as in LFS summaries. Attribute blocks
 * are -1 and -2.
 */
#ifndef UFS_BLOCKMAP_H
#define UFS_BLOCKMAP_H

#include "ufs/volume.h"

static inline int64_t
indirect_lbn(uint64_t first_lbn, unsigned height)
{
	return -(int64_t)(first_lbn + height - 1);
}

static inline int64_t
attribute_lbn(uint64_t index)
{
	return -1 - (int64_t)index;
}

static inline bool
lbn_is_attribute(int64_t lbn)
{
	return lbn < 0 && lbn >= -ATTRIBUTE_BLOCKS;
}

static inline bool
lbn_is_indirect(int64_t lbn)
{
	return lbn <= -DIRECT_BLOCKS;
}

/* 0 for a block that is not indirect. */
unsigned lbn_height(const struct volume *vol, int64_t lbn);

/* The first data block beneath an indirect block; a data block's own number. */
uint64_t lbn_first(const struct volume *vol, int64_t lbn);

/* How many data blocks an indirect block can lead to; 1 for any other. */
uint64_t lbn_reach(const struct volume *vol, int64_t lbn);

/* How many data blocks the pointers can reach, and the largest size that a file can have. */
uint64_t max_file_blocks(const struct volume *vol);
uint64_t max_file_bytes(const struct volume *vol);

/* Only the last block of a file, or of its attributes, can be short, and only if it is direct. */
uint64_t block_size_at(const struct volume *vol, const struct inode *inode, int64_t lbn);

/* Whether a block lies wholly past the end of the file or of its attributes. */
bool block_is_past_end(const struct volume *vol, const struct inode *inode, int64_t lbn);

/* A pointer that is not 0 and yet has no disk space behind it. Unless staged, it reads as zeros. */
static inline bool
addr_is_placeholder(const struct volume *vol, const struct inode *inode, uint64_t addr)
{
	if (!vol->has_snapshots)
		return addr == ADDR_UNWRITTEN;
	return (inode->flags & FSIMG_SF_SNAPSHOT) != 0 && (addr == 1 || addr == 2);
}

/* Where a block's pointer is kept: in the inode, or at `index` of an indirect block. */
struct pointer_home {
	bool in_inode;
	int64_t parent_lbn;
	uint64_t index;
};

/* Fails for a number that names no block. */
bool pointer_home(
    const struct volume *vol, int64_t lbn, struct pointer_home *home, struct fsimg_error *err);

/* The pointer of a block whose home is in the inode. */
const uint64_t *inode_pointer(const struct volume *vol, const struct inode *inode, int64_t lbn);

/* Any block, by number. Its address is 0 in a hole. */
bool block_find(struct volume *vol, const struct inode *inode, int64_t lbn, struct block *block,
    struct fsimg_error *err);

/* Fails unless the block's address is in range, and vouched for. */
bool block_is_sound(struct volume *vol, const struct inode *inode, const struct block *block,
    struct fsimg_error *err);

/* Part of a block, from the stage or through the cache. */
bool block_read(struct volume *vol, const struct inode *inode, const struct block *block,
    void *buffer, size_t length, uint64_t offset, struct fsimg_error *err);

enum block_event {
	BLOCK_END,
	BLOCK_FOUND, /* a pointer that is not 0; it has not been checked */
	BLOCK_LOST,  /* the rest of this indirect block cannot be read */
};

struct cursor_level {
	struct block block;
	unsigned height;
	uint64_t first_lbn;
	uint64_t lbns_per_pointer;
	uint64_t index;
	uint64_t window_start;
	uint8_t window[SECTOR_BYTES];
};

/*
 * Steps through a file's pointers in order, each indirect block before what it points at, and
 * the attribute blocks last. It holds nothing to release. However the pointers loop, it visits no
 * more than the volume could hold.
 */
struct block_cursor {
	struct volume *vol;
	const struct inode *inode;
	uint64_t start_lbn, end_lbn;
	uint64_t budget;
	uint64_t *spent; /* NULL unless it is one among many */
	unsigned next_root;
	unsigned depth;

	/* After BLOCK_LOST: the data blocks that are out of reach, and why. */
	uint64_t lost_lbn, lost_end_lbn;
	struct fsimg_error why;

	struct cursor_level levels[INDIRECT_LEVELS];
};

/* Every pointer, even those past the end of the file. */
void block_cursor_all(struct block_cursor *cursor, struct volume *vol, const struct inode *inode);

/* The same for one file of a scan. `*spent` starts at 0, and holds them all to the read limit. */
void block_cursor_among(
    struct block_cursor *cursor, struct volume *vol, const struct inode *inode, uint64_t *spent);

/* The data blocks from `start_lbn` up to `end_lbn`, and the indirect blocks above them. */
void block_cursor_range(struct block_cursor *cursor, struct volume *vol, const struct inode *inode,
    uint64_t start_lbn, uint64_t end_lbn);

enum block_event block_next(struct block_cursor *cursor, struct block *block);

/* Leaves out what lies beneath the block just found. */
void block_skip(struct block_cursor *cursor, const struct block *found);

#endif
