/*
 * Writing the log: blocks and inodes go in, partial segments with true summaries come out.
 *
 * The Ifile accounts for the segments that it lands in, so it must be laid out before it is
 * filled in. A copy of a writer with `queue` set to NULL is a rehearsal: it gives the very same
 * addresses and makes the same calls to its owner, but stores nothing.
 */
#ifndef LFS_WRITE_WRITER_H
#define LFS_WRITE_WRITER_H

#include "io/write_queue.h"
#include "lfs/lfs.h"

#define NO_SEGMENT UINT64_MAX

struct partial_usage {
	uint64_t segment;
	uint64_t live_bytes; /* its blocks and its inodes */
	uint64_t inode_blocks;
};

/* Chooses the segments, and keeps their accounts. */
struct log_owner {
	/* The log has moved into a clean segment. Sets the one to follow, or NO_SEGMENT. */
	bool (*enter)(void *context, uint64_t segment, uint64_t *next, struct fsimg_error *err);
	/* A partial segment is complete. May be NULL. */
	bool (*wrote)(void *context, const struct partial_usage *usage, struct fsimg_error *err);
};

struct log_writer {
	const struct lfs *fs;      /* its `ident` and `now` go into the summaries */
	struct write_queue *queue; /* with buffers of log_buffer_bytes */
	const struct log_owner *owner;
	void *context;
	uint64_t flags;  /* of each summary */
	bool leaves_gap; /* for a rehearsal: the real log did not fill this segment to its end */

	/* The head of the log. Set these, or call log_jump, before the first block. */
	uint64_t addr;
	uint64_t segment, next_segment, last_segment;
	uint64_t serial; /* of the last partial */

	/* The rest starts as zeros. */
	uint64_t buffer_addr, buffer_bytes; /* what the queue's buffer holds of finished partials */
	struct open_partial {
		uint64_t addr; /* 0 if none is open */
		uint64_t summary_used;
		uint64_t finfo_count, finfo_at; /* finfo_at is 0 unless `finfo` can be continued */
		struct finfo finfo;
		uint64_t inode_count, inode_block_addr;
		uint64_t unsampled_addr; /* the last block, which may not have been filled yet */
		uint16_t datasum;
		struct partial_usage usage;
	} partial;
};

size_t log_buffer_bytes(const struct lfs *fs);

/* What stops a volume of this geometry from being written to, or NULL. */
const char *log_geometry_fault(const struct lfs *fs);

/*
 * Places a block of the given number and size, and sets its address. The caller fills all of
 * `*data`, which is NULL in a rehearsal, before the next call. Fails with FSIMG_NO_SPACE, and no
 * other effect on the log, when there is no segment to move on to.
 */
bool log_add_block(struct log_writer *log, uint64_t ino, uint64_t version, struct block *block,
    uint8_t **data, struct fsimg_error *err);

/* The same for an inode; `addr` is that of its inode block. */
bool log_add_inode(
    struct log_writer *log, const struct inode *inode, uint64_t *addr, struct fsimg_error *err);

/* Ends the open partial, if there is one. */
bool log_end_partial(struct log_writer *log, struct fsimg_error *err);

/* Also moves on if the segment is spent, so that the head is what a checkpoint records. */
bool log_settle(struct log_writer *log, struct fsimg_error *err);

/* Ends the open partial, and puts all on the device. */
bool log_flush(struct log_writer *log, struct fsimg_error *err);

/* Ends the open partial, and takes up a clean segment. No chain leads there. */
bool log_jump(struct log_writer *log, uint64_t segment, struct fsimg_error *err);

/* Sets the serial and the addresses of a settled head, with its `next_segment`, in a superblock. */
void log_record_head(const struct log_writer *log, struct lfs_super *sb);

#endif
