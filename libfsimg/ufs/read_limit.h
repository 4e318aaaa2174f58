/*
 * Block pointers can repeat, so that a small image describes endless content. Reading is therefore
 * held to a ration: one file gets no more blocks than the image has, and all files together a
 * multiple of that. lfstool-limits(7) has the figures.
 */
#ifndef UFS_READ_LIMIT_H
#define UFS_READ_LIMIT_H

#include "base/arith.h"
#include "base/map.h"

#include <pthread.h>

/* FFS has up to 20 snapshots, each of which can share every block. */
#define RATION_IMAGES 32

/* Directories share nothing by right, but the past states of an LFS add to them. */
#define DIRECTORY_RATION_IMAGES 4

/* Files up to this size are too small to matter. */
#define UNRATIONED_BYTES (64 * KIB)

struct inode;
struct volume;

struct ration {
	pthread_mutex_t lock;
	struct map verdicts; /* by an inode's disk_offset */
	struct map charged;  /* inode numbers: the versions of a file share blocks by right */
	struct map reached;  /* a directory's number -> how far it has been read */
	uint64_t trusted_bytes, counted_bytes, directory_bytes;
};

void ration_init(struct ration *ration);
void ration_free(struct ration *ration);

/* Where a file's ration ends, in bytes from its start; UINT64_MAX if all of it may be read. */
uint64_t ration_end(struct volume *vol, const struct inode *inode);

/* Whether this much of a directory may be read. Reading it again is free. */
bool ration_directory(struct volume *vol, uint64_t ino, uint64_t offset, uint64_t length);

#endif
