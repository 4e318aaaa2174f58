/*
 * What the summaries of all segments, clean ones too, say lies where. Once built it does not
 * change, so several threads may ask it at once. Version 1 has no serials, and so no index.
 *
 * The partials that a reused segment still holds past its newest one are left out: a torn write
 * may have reached them without leaving a summary to say so.
 */
#ifndef LFS_LOG_INDEX_H
#define LFS_LOG_INDEX_H

#include "lfs/log/loose_inodes.h"

/* Blocks of one file that follow each other on the disk: data in order, or one indirect block. */
struct log_run {
	uint64_t addr;
	uint64_t ino;
	int64_t lbn;
	uint32_t version;
	uint32_t size_bytes;
};

enum data_verdict { DATA_UNTESTED, DATA_SOUND, DATA_TORN };

struct indexed_partial {
	uint64_t addr, end;
	uint64_t serial;
	int64_t time;
	uint64_t next_segment;
	size_t first_run, run_count;
	size_t first_inode_block, inode_block_count, inode_count;
	bool continues;  /* SS_CONT */
	bool is_offline; /* SS_RFW */
	bool has_ifile_blocks;
	bool is_exposed; /* an unfinished write may have gone over it */
	_Atomic enum data_verdict verdict;
};

struct log_index {
	/* These four are in disk order. */
	VECTOR(struct indexed_partial) partials;
	VECTOR(struct log_run) runs;
	VECTOR(uint64_t) inode_blocks;
	VECTOR(struct log_hole) holes;

	VECTOR(struct indexed_partial *) by_serial; /* but for those of a tail that was given up */
	struct verifier *verifier;
};

/* A segment that does not start with a summary is searched if it is dirty, or with `search`. */
bool log_index_build(struct log_index *index, struct lfs *fs, bool search, struct fsimg_error *err);
void log_index_free(struct log_index *index);

/*
 * Adds one segment to an index that starts as zeros, and serves only to look up addresses. Without
 * `search`, it ends at the first summary that is not sound, and the cursor says why.
 */
bool log_index_segment(struct log_index *index, struct log_cursor *cursor, uint64_t segment,
    bool search, struct fsimg_error *err);

/* NULL if no summary covers the address. */
struct indexed_partial *partial_at(const struct log_index *index, uint64_t addr);

const struct log_hole *hole_at(const struct log_index *index, uint64_t addr);

/* How many of `by_serial` have at most this serial. */
size_t partials_up_to(const struct log_index *index, uint64_t serial);

/* Whether the partial lists this block, at this address, for this generation of this file. */
bool partial_lists_block(const struct log_index *index, const struct lfs *fs,
    const struct indexed_partial *partial, const struct inode *owner, const struct block *block);
bool partial_lists_inode_block(
    const struct log_index *index, const struct indexed_partial *partial, uint64_t addr);

/*
 * Tests the data checksum, the first time that it is asked. It only ever fails with FSIMG_DAMAGED.
 */
bool partial_is_sound(const struct log_index *index, struct lfs *fs,
    struct indexed_partial *partial, struct fsimg_error *err);

/* Whether what is at `addr` was written after what is at `other`. False if either is unknown. */
bool logged_after(const struct log_index *index, uint64_t addr, uint64_t other);

/* Visits a partial's inodes in the order of writing, passing over what cannot be read. */
bool partial_inodes(const struct log_index *index, struct lfs *fs,
    const struct indexed_partial *partial, logged_inode_visitor *visit, void *context,
    struct fsimg_error *err);

/* Whether what followed `by_serial[position]` is missing, though its place was not reused. */
bool log_breaks_after(const struct log_index *index, const struct lfs *fs, size_t position);

/* The last step of log_index_build. */
bool log_index_find_holes(struct log_index *index, const struct lfs *fs, struct fsimg_error *err);

/*
 * Visits the inodes in holes before the head, but for those whose blocks a summary gives to others.
 */
bool log_loose_inodes(const struct log_index *index, struct lfs *fs, logged_inode_visitor *visit,
    void *context, struct fsimg_error *err);

/* Whether an inode in a hole is later than its copy at `other`, which is 0 if there is none. */
bool loose_copy_is_newer(const struct log_index *index, struct lfs *fs, const struct inode *inode,
    uint64_t addr, uint64_t other);

/* Whether every block of this copy of an inode is listed as its own, or lies in a hole. */
bool log_holds_file(const struct log_index *index, struct lfs *fs, const struct inode *inode);

/* The block in which a checkpoint's last partial has the Ifile's inode; 0 for any other partial. */
uint64_t partial_checkpoint(
    const struct log_index *index, struct lfs *fs, const struct indexed_partial *partial);

/* One of the run's blocks, counting from 0; false past the last. */
static inline bool
run_block(const struct lfs *fs, const struct log_run *run, uint64_t n, struct block *block)
{
	uint64_t skipped = n * fs->vol.block_bytes;

	*block =
	    (struct block){(int64_t)((uint64_t)run->lbn + n), run->addr + lfs_addrs(fs, skipped),
		min_u64(fs->vol.block_bytes, sub_capped(run->size_bytes, skipped))};
	return block->size_bytes > 0;
}

#endif
