/* What a replay gathers from the log, and then applies. */
#ifndef LFS_LOG_LOGGED_FILES_H
#define LFS_LOG_LOGGED_FILES_H

#include "lfs/log/replay.h"

/* What the log says of one generation of one inode. */
struct logged_file {
	uint64_t ino;
	struct inode inode;
	uint64_t inode_addr; /* 0 until its inode is met */
	uint64_t least_size; /* the checkpoint's blocks past this were cut off */
	uint64_t end_lbn;    /* none of `blocks` is at or past this */
	struct map blocks;   /* lbn -> index in `placed` */

	uint64_t inode_serial, data_serial; /* of the last partials to hold these */
};

struct placed_block {
	struct block block;
	uint64_t serial;
};

struct replay {
	struct lfs *fs;
	struct tail_walk walk;
	struct map by_generation; /* inode number and generation -> struct logged_file */
	struct map by_number;     /* inode number -> the one whose inode came last */
	VECTOR(struct logged_file *) files;
	VECTOR(struct placed_block) placed;

	/* The rest is for a wary replay. */
	struct replay_doubts *doubts;
	bool is_damaged;
	VECTOR(struct log_hole) holes; /* by address, once all is gathered */
	uint64_t hole_serial;          /* of the last partial that follows a hole */
	uint64_t wound_serial;         /* the same, or of the last that is damaged */
};

bool replay_apply(struct replay *replay, struct fsimg_error *err);

#endif
