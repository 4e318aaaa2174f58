/*
 * Block pointers can repeat, so that a small image describes endless content. Reading is therefore
 * held to a read limit: one file gets no more blocks than the image has, and all files together a
 * multiple of that. lfstool-limits(7) has the figures.
 */
#ifndef UFS_READ_LIMIT_H
#define UFS_READ_LIMIT_H

#include "base/arith.h"
#include "base/map.h"

#include <pthread.h>

/* FFS has up to 20 snapshots, each of which can share every block. */
#define LIMIT_IMAGES 32

/* Directories share nothing by right, but the past states of an LFS add to them. */
#define DIRECTORY_LIMIT_IMAGES 4

/* Files up to this size are too small to matter. */
#define SMALL_FILE_BYTES (64 * KIB)

struct inode;
struct volume;

struct read_limit {
	pthread_mutex_t lock;
	struct map verdicts; /* by an inode's disk_offset */
	struct map charged;  /* inode numbers: the versions of a file share blocks by right */
	struct map reached;  /* a directory's number -> how far it has been read */
	uint64_t trusted_bytes, counted_bytes, directory_bytes;
};

void read_limit_init(struct read_limit *read_limit);
void read_limit_free(struct read_limit *read_limit);

/* Where a file's read limit ends, in bytes from its start; UINT64_MAX if all of it may be read. */
uint64_t read_limit_end(struct volume *vol, const struct inode *inode);

/* Whether this much of a directory may be read. Reading it again is free. */
bool read_limit_allows_directory(
    struct volume *vol, uint64_t ino, uint64_t offset, uint64_t length);

#endif
