/*
 * The one verdict on what a file holds. Bytes are lost if they cannot be had, which content.h
 * finds. They are suspect if they can, but the volume itself speaks against them, which is found
 * here. All others are sound. The checker and the writers read beneath this; the API reads through.
 */
#ifndef UFS_VERDICT_H
#define UFS_VERDICT_H

#include "base/map.h"
#include "io/kept.h"

#include <fsimg/file.h>
#include <pthread.h>

struct inode;
struct volume;

/* What is kept between verdicts. */
struct verdicts {
	pthread_mutex_t lock; /* held while a format judges */
	struct map tallies;   /* of the large files */
	struct kept kept;     /* what was read to test a checksum */
	void *evidence;       /* the format's own */
	void (*free_evidence)(void *evidence);
};

void verdicts_init(struct verdicts *verdicts);
void verdicts_free(struct verdicts *verdicts);

/* Reports what is suspect about the file as a whole, and about its bytes up to `end`. */
bool verdict_on_range(struct volume *vol, const struct inode *inode, uint64_t offset, uint64_t end,
    const struct fsimg_losses *losses, struct fsimg_error *err);

/* Reports only the blocks that the format speaks against. */
bool verdict_on_blocks(struct volume *vol, const struct inode *inode,
    const struct fsimg_losses *losses, struct fsimg_error *err);

/* Fails if the format speaks against the block with this byte, or one that leads to it. */
bool verdict_on_byte(
    struct volume *vol, const struct inode *inode, uint64_t offset, struct fsimg_error *err);

/* As fsimg_judge. */
bool verdict_on_file(struct volume *vol, const struct inode *inode,
    const struct fsimg_losses *losses, struct fsimg_error *err);

/* Reads a regular file's bytes from the disk, unless a verdict has just done so. */
bool read_judged(
    struct volume *vol, void *buffer, size_t length, uint64_t disk_offset, struct fsimg_error *err);

/* Whether the inode counts blocks that its pointers do not lead to. */
bool counts_more_blocks(struct volume *vol, const struct inode *inode);

#endif
