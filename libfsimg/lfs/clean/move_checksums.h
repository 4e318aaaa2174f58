/*
 * Blocks that move get a new data checksum, so the old one is tested before a step is committed.
 * A partial segment is read only if file data has left it, or if metadata has and no file data
 * remains. In any other, a wrong checksum stays for verify to find.
 */
#ifndef LFS_CLEAN_MOVE_CHECKSUMS_H
#define LFS_CLEAN_MOVE_CHECKSUMS_H

#include "base/bitmap.h"
#include "lfs/log/cursor.h"

struct move_checksums {
	struct log_cursor cursor;
	VECTOR(uint64_t) left; /* the addresses that something has left in this step */
	struct bitmap trusted; /* segments that have been empty, so that all in them is our own */
	struct map passed;     /* by the address of the partial */
};

bool move_checksums_open(struct move_checksums *checksums, struct lfs *fs, struct fsimg_error *err);
void move_checksums_close(struct move_checksums *checksums);

/* A block or an inode has left this address. */
bool move_checksums_note(struct move_checksums *checksums, uint64_t addr, struct fsimg_error *err);

/* Tests what was noted, which must not be overwritten yet. A wrong checksum is FSIMG_DAMAGED. */
bool move_checksums_test(struct move_checksums *checksums, struct fsimg_error *err);

/* Whether one of the segment's first partials has a wrong checksum, or cannot be read. */
bool segment_has_wrong_checksum(
    struct move_checksums *checksums, uint64_t segment, uint64_t partials);

/* The size of a listed block, if its file still has it there; else 0. */
uint64_t logged_live_bytes(struct lfs *fs, const struct logged_block *logged);

/* As opposed to an indirect block, or one of the Ifile. */
bool is_file_data(const struct logged_block *logged);

#endif
