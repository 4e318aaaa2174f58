/*
 * Reading an LFS volume as it was. A block or inode of the past is served only if a summary shows
 * that it still belongs to that inode, generation and position, that it was written no later than
 * the state being read, and if its partial segment still has the right data checksum.
 */
#ifndef LFS_HISTORY_PAST_H
#define LFS_HISTORY_PAST_H

#include "lfs/log/index.h"
#include "recover/past_tree.h"
#include "ufs/compare.h"

struct lfs_past {
	struct lfs fs; /* `sb.serial` is the state being read */
	struct log_index *index;

	/* If set, data checksums are taken on trust in the segments that this volume has in use. */
	struct lfs *trusted;

	const struct volume_ops *plain_ops;
	struct log_index own_index;
};

/* A reader with no state yet. It indexes the log, unless it shares the index of `sibling`. */
struct lfs_past *past_open(
    struct volume *present, struct lfs_past *sibling, struct fsimg_error *err);
void past_close(struct lfs_past *past);

/* Where the checkpoint that ends with `by_serial[position]` has its Ifile's inode; else 0. */
uint64_t past_checkpoint_addr(struct lfs_past *past, size_t position);

/* Turns to that checkpoint. */
bool past_enter(struct lfs_past *past, size_t position, struct fsimg_error *err);

/* Fails, saying why, unless the partial is as it was written. */
bool past_partial_holds(
    struct lfs_past *past, struct indexed_partial *partial, struct fsimg_error *err);

/*
 * Turns `*vol`, which is open at its checkpoint, into the state that FSIMG_AT_SERIAL or
 * FSIMG_AT_TIME asks for. It may be replaced, and stays the caller's to close after a failure.
 */
bool lfs_go_back(
    struct volume **vol, const struct fsimg_open_options *options, struct fsimg_error *err);

/* As fsimg_checkpoints. */
bool lfs_checkpoints(struct volume *present, fsimg_checkpoint_visitor *visit, void *context,
    struct fsimg_error *err);

/*
 * Where the inode map began in the Ifile that had these figures, which a resize may have changed.
 */
uint64_t past_entries_lbn(const struct lfs *fs, const struct cleaner_info *counts);

#endif
