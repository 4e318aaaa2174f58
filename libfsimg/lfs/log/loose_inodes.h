/* Telling inodes from junk, where no checksum or summary speaks for them. */
#ifndef LFS_LOG_LOOSE_INODES_H
#define LFS_LOG_LOOSE_INODES_H

#include "base/bitmap.h"
#include "lfs/log/cursor.h"

/* Part of one segment that the log went through, and that no sound summary covers. */
struct log_hole {
	uint64_t addr, end;
	uint64_t
	    after_serial; /* it was written after this partial, and before the next sound one */
};

typedef bool logged_inode_visitor(
    void *context, const struct inode *inode, uint64_t block_addr, struct fsimg_error *err);

bool number_is_possible(const struct lfs *fs, uint64_t ino);

/* Whether a kernel could have written this, for a file or as the mark of a deleted one. */
bool inode_is_possible(const struct lfs *fs, const struct inode *inode);

/* Visits the slots in use. A block that cannot be read has none. */
bool inode_block_visit(struct lfs *fs, uint64_t addr, logged_inode_visitor *visit, void *context,
    struct fsimg_error *err);

/* Visits what looks in every way like an inode. It may be an old one, or some file's content. */
bool hole_inodes(struct lfs *fs, const struct log_hole *hole, logged_inode_visitor *visit,
    void *context, struct fsimg_error *err);

/* Sets a bit in a set of inodes, which grows as needed. */
bool mark_inode(struct bitmap *set, uint64_t ino, struct fsimg_error *err);

#endif
