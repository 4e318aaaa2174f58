/* The checks and fixes that only LFS needs. */
#ifndef LFS_CHECK_CHECK_H
#define LFS_CHECK_CHECK_H

#include "check/check.h"
#include "lfs/ifile.h"
#include "lfs/log/index.h"

extern const struct check_ops lfs_check_ops;

/* The rest is shared by the files that make them up. */

enum lfs_problem {
	LFS_SUPER_UNUSABLE,
	LFS_SUPER_OUTVOTED,
	LFS_SUPER_FIELD,
	LFS_SUPER_COUNTER,
	LFS_AVAIL,
	LFS_CHECKPOINTS_DIFFER,
	LFS_CHECKPOINTS_LOST,
	LFS_LOG_HEAD,
	LFS_NEXT_SEGMENT,
	LFS_LOG_UNREPLAYED,
	LFS_LOG_GAP,
	LFS_IFILE_LOST,
	LFS_MAP_WIPED,
	LFS_MAP_VERSION,
	LFS_MAP_ORPHAN_MARK,
	LFS_FREE_LIST,
	LFS_STALE_LINK,

	LFS_SEGMENT_BYTES,
	LFS_SEGMENT_CLEAN,
	LFS_SEGMENT_FLAGS,
	LFS_SEGMENT_COUNTS,
	LFS_BLOCKS_ADRIFT,
	LFS_BLOCK_UNLISTED,
	LFS_BLOCK_FOREIGN,
	LFS_INODE_UNLISTED,
	LFS_DATA_CHECKSUM,
	LFS_PROBLEM_COUNT
};

#define LFS_PROBLEM(index) (&lfs_check_ops.problems.rows[index])

struct inode_home {
	uint64_t addr; /* of its inode block */
	uint64_t ino;
};

struct lfs_check {
	VECTOR(struct inode_home) homes; /* by address, once the inodes are read */
	struct map disputes; /* inode number -> its version in the map, where `gen` differs */
	struct map upheld;   /* those of them on which a summary sides with the map */

	/* Segments, against the live bytes that the segment table gives them. */
	struct map overfull;  /* the files claim more */
	struct map underfull; /* less is both claimed and listed */

	/* Only damage makes a check or a repair search the log. */
	bool is_indexed, is_searched, has_new_checkpoint;
	struct log_index index;
	struct map suspects;          /* inode number -> what its pointers should be */
	struct map newest;            /* inode number -> the block of its last copy in the log */
	struct map fuller;            /* the same, of those with content */
	struct map loose_directories; /* inode number -> its last first block in a hole */
	struct map data_versions;     /* inode number -> the version of its last data in the log */
	struct map revived; /* inode number -> whether the log may hold later data of it */
};

static inline struct lfs_check *
lfs_check_of(const struct check *check)
{
	return check->state;
}

/* What lives in one segment. */
struct segment_content {
	uint64_t segment;
	const struct claim *claims;
	size_t claim_count;
	const struct inode_home *homes;
	size_t home_count;
};

/* The partials of a segment up to its last live data, and their inode blocks. */
struct segment_counts {
	uint64_t needed_partials, needed_inode_blocks;
	uint64_t stray_bytes; /* claimed, but not listed as their claimant's */
};

void lfs_check_superblocks(struct check *check);
bool lfs_check_log(struct check *check, struct fsimg_error *err);
bool lfs_check_ifile(struct check *check, struct fsimg_error *err);

/* After a failure: makes it a finding, if part of the Ifile cannot be read. Else leaves `err`. */
bool lfs_blame_ifile(struct check *check, struct fsimg_error *err);

bool lfs_check_inode_map(struct check *check, struct fsimg_error *err);
bool lfs_check_segments(struct check *check, struct fsimg_error *err);
bool lfs_check_summaries(struct check *check, const struct segment_content *content,
    struct segment_counts *counts, struct fsimg_error *err);

bool lfs_check_pointers(struct check *check, struct fsimg_error *err);
void lfs_suspects_free(struct map *suspects);

/* Whether the checkpoint shows that nothing live lies at this address, which no summary covers. */
bool lfs_seems_unwritten(const struct check *check, uint64_t addr);

/*
 * Older kernels leave the free list's link in an entry that they take. A current one asserts on it.
 */
static inline bool
has_stale_link(const struct lfs *fs, const struct ifile_entry *entry)
{
	return entry->nextfree != 0 && !ifile_entry_is_free(entry) &&
	    !ifile_entry_is_orphan(entry) && fs->how.layout != LFS_V1;
}

/*
 * NetBSD's cleaner gives up on a segment at a wrong data checksum. A rebuild leaves two kinds: in
 * the partial that held the lost inode of the Ifile, and in the damaged partials of the tail, whose
 * files it has named. This moves the live data out of the segments where nothing else is wrong. Any
 * other wrong checksum stays, for verify to report.
 *
 * `addr` is where the old checkpoint had the Ifile's inode. The volume has passed a check, and
 * must be opened afresh afterwards.
 */
bool lfs_leave_torn_segments(struct lfs *fs, uint64_t addr, struct fsimg_error *err);

/* Clears stale links, and writes a checkpoint; but not on a volume that has no room for it. */
bool lfs_clear_stale_links(struct lfs *fs, struct fsimg_error *err);
bool lfs_has_stale_links(struct lfs *fs);

/* Sets each field that follows from the others. */
void lfs_derive_fields(const struct lfs *fs, struct lfs_super *sb);

problem_fix lfs_fix_superblock, lfs_fix_outvoted, lfs_fix_fields, lfs_fix_by_replay;
problem_fix lfs_fix_version, lfs_fix_orphan_mark, lfs_fix_by_rewriting;

bool lfs_begin_repair(struct check *check, struct fsimg_error *err);
bool lfs_end_repair(struct check *check, struct fsimg_error *err);

/* These search the log, through an index that is built once a round. */
bool lfs_index_log(struct check *check, struct fsimg_error *err);
problem_fix lfs_fix_checkpoints, lfs_fix_ifile, lfs_fix_pointers, lfs_revive_inode;

/* Whether the summaries list every block of this copy of an inode as its own. */
bool lfs_log_lists_file(struct check *check, const struct inode *inode);

bool lfs_find_loose_directories(struct check *check, struct fsimg_error *err);

/* Gives an empty inode the blocks that a hole has of its directory. False if there are none. */
bool lfs_take_loose_directory(struct check *check, struct inode *inode);

/* As revive_inode in struct check_ops, from the inode block at `addr`. */
bool lfs_renumber_inode(
    struct check *check, uint64_t addr, struct finding *finding, struct fsimg_error *err);

/* Gives the inodes that have come back their later data. This uses up the index. */
bool lfs_complete_revived(struct check *check, struct fsimg_error *err);

#endif
