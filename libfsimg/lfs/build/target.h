/* Building a new LFS volume: one log, from the first segment on, with the Ifile last. */
#ifndef LFS_BUILD_TARGET_H
#define LFS_BUILD_TARGET_H

#include "build/store.h"
#include "lfs/write/writer.h"

extern const struct target_ops lfs_target_ops;

/* Every file is the first to have its number. */
#define FIRST_VERSION 1

struct lfs_target {
	struct target target;
	struct lfs fs;
	struct log_writer log;
	VECTOR(struct seguse) segments; /* those that the log has entered */
	bool accounts_are_final;
	uint64_t *inode_addrs; /* by node; 0 for one that lost its names */
	uint8_t *scratch;      /* a block, for a rehearsal to fill */
};

static inline uint64_t
node_ino(uint32_t id)
{
	return id == NO_NODE ? IFILE_INO : id + (uint64_t)FSIMG_ROOT_INO;
}

/* Logs the Ifile as the accounts and the superblock have it so far, and settles the log. */
bool put_new_ifile(
    struct lfs_target *lfs, struct store *store, struct inode *ifile, struct fsimg_error *err);

/* The first free inode from `ino` on. */
uint64_t next_free_ino(const struct lfs_target *lfs, uint64_t ino);

#endif
