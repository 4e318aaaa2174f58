/* Which inodes of a damaged volume the directories still lead to. */
#ifndef RECOVER_REACHABLE_H
#define RECOVER_REACHABLE_H

#include "base/bitmap.h"
#include "ufs/directory.h"

struct reach {
	struct volume *vol;
	struct bitmap linked; /* readable, of a real type, and counting at least one link */
	struct bitmap directories;
	struct bitmap reached;
	bool met_damage; /* in a directory that was reached, or in what it names */
	VECTOR(uint64_t) pending;
};

/* Reads every inode, and follows the tree from the root. Release it after a failure too. */
bool reach_open(struct reach *reach, struct volume *vol, struct fsimg_error *err);
void reach_close(struct reach *reach);

/* The first linked inode from `ino` on that has not been reached; 0 if there is none. */
uint64_t next_unreached(const struct reach *reach, uint64_t ino);

/* If a chunk starts with "." and "..", the inode of the first, and in `parent` the other; or 0. */
uint64_t chunk_starts_directory(const struct volume *vol, const uint8_t *chunk, uint64_t *parent);

#endif
