/* What the files of the shared checker have in common. */
#ifndef CHECK_PASSES_H
#define CHECK_PASSES_H

#include "check/check.h"
#include "ufs/blockmap.h"
#include "ufs/directory.h"

/* The rows of shared_problems. */
enum shared_problem {
	IMAGE_TRUNCATED,
	VOLUME_UNCLEAN,
	INODE_UNREADABLE,
	INODE_GARBAGE,
	INODE_TYPE,
	INODE_SIZE,
	INODE_STRAY_POINTER,
	INODE_BLOCK_COUNT,
	BLOCK_BAD_ADDRESS,
	BLOCK_PAST_END,
	BLOCK_UNWRITTEN,
	BLOCK_UNREADABLE,
	BLOCK_MISSING,
	BLOCK_SHARED,
	SYMLINK_TARGET,
	ATTRIBUTES_MANGLED,
	DIRECTORY_SIZE,
	DIRECTORY_HOLE,
	DIRECTORY_MANGLED,
	DIRECTORY_DOTS,
	ENTRY_DANGLING,
	ENTRY_TYPE,
	ENTRY_DUPLICATE,
	ENTRY_EXTRA_LINK,
	ROOT_MISSING,
	DIRECTORY_CYCLE,
	DIRECTORY_PARENT,
	INODE_ORPHAN,
	INODE_UNNAMED,
	LINK_COUNT_HIGH,
	LINK_COUNT_LOW,
	REPAIR_DROPS_FILE,
	REPAIR_MOVES_FILE,
	REPAIR_CHANGES_FILE,
	SHARED_PROBLEM_COUNT
};

#define SHARED(index) (&shared_problems.rows[index])

/* The tag of a request in `directory_reads` is the index of one of these. */
struct directory_block {
	uint64_t ino;
	uint64_t offset;
	const uint8_t *staged; /* if not NULL, what stands in for the disk's bytes */
};

/* In the order in which they run. */
bool check_inodes(struct check *check, struct fsimg_error *err);
void check_claims(struct check *check);
bool check_directories(struct check *check, struct fsimg_error *err);
void check_tree(struct check *check);
bool check_data(struct check *check, struct fsimg_error *err);

/* Claims a file's blocks, and judges its pointers, its size and its block count. */
bool check_blocks(struct check *check, const struct inode *inode, struct fsimg_error *err);

/* Why no file can have this block, in words that follow "lies"; else NULL. */
const char *block_fault(const struct check *check, const struct block *block);

/* Counts a visit to an indirect block. A few are allowed, so that loops cost little. */
bool may_descend(struct check *check, const struct block *block);

/* A finding about `count` data blocks from `lbn`, or one other block, with the bytes at stake. */
struct finding block_finding(const struct volume *vol, const struct inode *inode,
    enum shared_problem problem, int64_t lbn, uint64_t count);

/* The node for any inode number below the limit, in use or not. */
struct check_node *node_slot(struct check *check, uint64_t ino, struct fsimg_error *err);
void nodes_free(struct check *check);

/* The entry at `offset` of a directory. Its name points into `chunk`. */
bool entry_read(struct volume *vol, uint64_t directory_ino, uint64_t offset,
    uint8_t chunk[MAX_CHUNK_BYTES], struct dir_entry *entry, struct fsimg_error *err);

#endif
