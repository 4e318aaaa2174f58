/* The bytes of a live block that mean nothing: past a file's end, and between directory entries. */
#ifndef UFS_SLACK_H
#define UFS_SLACK_H

#include "ufs/volume.h"

bool block_has_slack(
    const struct volume *vol, const struct inode *inode, const struct block *block);

/* Zeroes them in `data`, which holds the block. True if something was there. No entry moves. */
bool slack_clear(
    const struct volume *vol, const struct inode *inode, const struct block *block, uint8_t *data);

#endif
