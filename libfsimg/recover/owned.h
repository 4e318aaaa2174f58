/* The addresses that the files of a volume hold now. */
#ifndef RECOVER_OWNED_H
#define RECOVER_OWNED_H

#include "base/bitmap.h"
#include "ufs/volume.h"

/*
 * Makes a bit for each address that the image has, and sets it for the structures of the format,
 * and where an inode lies or points.
 * `*unread` counts the inodes and indirect blocks that could not be read.
 */
bool owned_find(
    struct volume *vol, struct bitmap *owned, uint64_t *unread, struct fsimg_error *err);

/* Sets the bits of as much of a range as the image has. */
void owned_add(
    const struct volume *vol, struct bitmap *owned, uint64_t disk_offset, uint64_t size_bytes);

#endif
