/* Reading the log: partial segments, one at a time. */
#ifndef LFS_LOG_CURSOR_H
#define LFS_LOG_CURSOR_H

#include "lfs/lfs.h"

#define SUMMARY_MAGIC_AT 8 /* in every layout */

/* No log is written this long. Nothing could follow a serial that has run up to the end. */
#define SERIAL_LIMIT (UINT64_C(1) << 48)

/* A file's block, as a summary lists it. */
struct logged_block {
	uint64_t ino;
	uint64_t version;
	struct block block;
	bool starts_finfo;
};

struct partial {
	uint64_t addr;
	uint64_t end; /* the address just past it */
	struct summary summary;
	uint8_t *raw; /* the summary's bytes */

	/* Both in disk order. */
	struct logged_block *blocks;
	size_t block_count;
	uint64_t *inode_blocks;
	size_t inode_block_count;
};

struct log_cursor {
	struct lfs *fs;
	struct partial partial; /* valid after log_next or log_read succeeds */
	uint64_t next_addr;
	uint64_t last_serial;
	bool follows_chain;
	bool at_start;
	uint64_t segment;
	uint16_t found_datasum; /* by log_verify, if it could read all */

	/* Why the walk ended: FSIMG_NOT_FOUND where the log just stops, else a loss. */
	struct fsimg_error why;
};

bool log_cursor_open(struct log_cursor *cursor, struct lfs *fs, struct fsimg_error *err);
void log_cursor_close(struct log_cursor *cursor);

/*
 * Walks one segment for as long as its serials rise. It does not stop at the checkpoint's
 * `offset`, and a segment that is clean still gives what was last written there.
 */
void log_seek_segment(struct log_cursor *cursor, uint64_t segment);

/* Follows the chain from `addr`, where serial `last_serial` + 1 must be, across segments. */
void log_seek_chain(struct log_cursor *cursor, uint64_t addr, uint64_t last_serial);

/* Steps to the next partial whose summary is sound and belongs to this volume. */
bool log_next(struct log_cursor *cursor);

/* Reads the partial at any address, whatever its serial. */
bool log_read(struct log_cursor *cursor, uint64_t addr);

/* Tests the data checksum of the partial just read. If it is wrong, `why` says so. */
bool log_verify(struct log_cursor *cursor);

/* Where the next summary goes; 0 if this one's `next` names no segment. */
uint64_t next_partial(const struct lfs *fs, const struct partial *partial);

/* Sets both checksums of a summary whose other bytes are final. */
void summary_seal(const struct lfs *fs, uint8_t *raw, uint16_t datasum);

/* What one block adds, by XOR, to the data checksum. */
static inline uint16_t
datasum_of(const struct lfs *fs, const uint8_t *block)
{
	return get16(block, fs->how.order) ^ get16(block + 2, fs->how.order);
}

#endif
